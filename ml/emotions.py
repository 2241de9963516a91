"""The emotions that Undertone knows: names, synonyms and places in PAD space."""

import unicodedata

from ml.errors import InputError

MAX_LABEL_LENGTH = 60

SYNONYMS = {
    "anger": ("angry", "ang"),
    "boredom": ("bored", "boring"),
    "calm": ("relaxed", "calmness"),
    "disgust": ("disgusted", "dis"),
    "excitement": ("excited", "exc"),
    "fear": ("fearful", "afraid", "scared", "fea"),
    "happiness": ("happy", "joy", "joyful", "hap"),
    "helplessness": ("helpless",),
    "loveliness": ("lovely", "affectionate"),
    "neutral": ("neu", "neutrality"),
    "sadness": ("sad",),
    "surprise": ("surprised", "sur", "pleasant surprise", "pleasant surprised"),
}
_NOUNS = {word: noun for noun, words in SYNONYMS.items() for word in (noun, *words)}

Point = tuple[float, float, float]  # pleasure, arousal, dominance

PAD_SCALES: dict[str, dict[str, Point]] = {
    # Russell and Mehrabian (1977), from -1 to 1.
    "mehrabian": {
        "anger": (-0.51, 0.59, 0.25),
        "boredom": (-0.65, -0.62, -0.33),
        "calm": (0.68, -0.46, 0.06),
        "disgust": (-0.60, 0.35, 0.11),
        "excitement": (0.62, 0.75, 0.38),
        "fear": (-0.64, 0.60, -0.43),
        "happiness": (0.76, 0.48, 0.35),
        "helplessness": (-0.71, 0.42, -0.51),
        "loveliness": (0.64, 0.35, 0.24),
        "neutral": (0.0, 0.0, 0.0),
        "sadness": (-0.63, -0.27, -0.33),
        "surprise": (0.40, 0.67, -0.13),
    },
    # The Chinese PAD scale, from -4 to 4.
    "chinese": {
        "anger": (-1.98, 1.10, 0.60),
        "boredom": (-0.53, -1.25, -0.84),
        "disgust": (-1.80, 0.40, 0.67),
        "fear": (-0.93, 1.30, -0.64),
        "happiness": (2.77, 1.21, 1.42),
        "neutral": (0.0, 0.0, 0.0),
        "sadness": (-0.89, 0.17, -0.70),
        "surprise": (1.72, 1.71, 0.22),
    },
}


def canonical_label(text: str) -> str:
    """ "Angry" and "ANG" become "anger". A label of the user's own is only put in lower case."""
    label = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if len(label) > MAX_LABEL_LENGTH:
        raise InputError(f"The label “{label[:20]}…” is over {MAX_LABEL_LENGTH} characters long.")
    return _NOUNS.get(label.replace("_", " "), label)


def parse_labels(text: str) -> list[str]:
    """The distinct labels in a list that commas or line breaks separate."""
    labels = (canonical_label(part) for part in text.replace("\n", ",").split(","))
    return list(dict.fromkeys(label for label in labels if label))
