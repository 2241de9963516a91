FEW_CLIPS = 5


def rare(labels: dict[str, int]) -> list[tuple[str, int]]:
    """Those with a handful of clips beside far commoner ones, which are often slips of the pen."""
    commonest = max(labels.values(), default=0)
    return [(label, n) for label, n in labels.items() if 0 < n < FEW_CLIPS and 10 * n <= commonest]
