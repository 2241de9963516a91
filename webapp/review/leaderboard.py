"""A dataset's finished runs, ranked only against those that took the same test."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

from ml.methods import get_method
from ml.methods.options import parse_options
from webapp.experiments.models import Run
from webapp.listening.models import Dataset

OF_THE_TEST = ("test_", "part_recordings")  # options that a contest's title shows


@dataclass(frozen=True)
class Entry:
    """Runs that differ in their seed alone. Ranking each would reward a lucky one."""

    runs: list[Run]

    @property
    def run(self) -> Run:
        return self.runs[0]

    @property
    def uar(self) -> float:
        return statistics.fmean(run.uar or 0 for run in self.runs)

    @property
    def deviation(self) -> float | None:
        return statistics.stdev(run.uar or 0 for run in self.runs) if self.runs[1:] else None

    @property
    def interval(self) -> list[float]:
        """Of the UAR, at 95 %. For several seeds, the mean of their bounds."""
        bounds = zip(*(run.intervals["uar"] for run in self.runs if run.intervals), strict=True)
        return [statistics.fmean(own) for own in bounds]

    @property
    def accuracy(self) -> float:
        return statistics.fmean(run.accuracy or 0 for run in self.runs)

    @property
    def changes(self) -> str:
        """How its options differ from the method's, or the preset's, own."""
        run = self.run
        if run.is_combined:
            return "runs " + ", ".join(str(factor.pk) for factor in run.factors.all())
        preset = {name: value for name, value in run.settings.items() if name == "preset"}
        usual, swept = parse_options(get_method(run.method).options, preset), run.swept_options
        changed = [
            f"{name}={value}"
            for name, value in run.settings.items()
            if value != getattr(usual, name)
            and name not in swept
            and not name.startswith(OF_THE_TEST)
        ]
        return " ".join(changed + [f"{name} swept" for name in swept])


@dataclass(frozen=True)
class Listeners:
    """How often one listener names the intended label."""

    uar: float
    accuracy: float
    clips: int


@dataclass(frozen=True)
class Contest:
    entries: list[Entry]  # the best first
    listeners: Listeners | None

    @property
    def run(self) -> Run:
        return self.entries[0].run


def contests(dataset: Dataset) -> list[Contest]:
    grouped: dict[object, dict[object, dict[int, Run]]] = defaultdict(lambda: defaultdict(dict))
    for run in dataset.runs.exclude(uar=None).order_by("pk").prefetch_related("factors"):
        test = (run.protocol_title, run.is_speaker_independent, *run.caveats, repr(run.labels))
        settings = repr((run.method, run.settings and run.options, run.sweep, run.feature_table_id))
        grouped[test][run.pk if run.is_combined else settings][run.seed] = run
    found = []
    for by_settings in grouped.values():
        entries = sorted((Entry([*r.values()]) for r in by_settings.values()), key=lambda e: -e.uar)
        found.append(Contest(entries, listeners(dataset, entries[0].run.labels)))
    return sorted(
        found, key=lambda c: (not c.run.is_speaker_independent, len(c.run.caveats), -len(c.entries))
    )


def listeners(dataset: Dataset, labels: list[str]) -> Listeners | None:
    tallies = dataset.facts["intended_shares"]
    own = [tallies[label] for label in labels if label in tallies]
    if len(own) < len(labels):
        return None
    clips = sum(count for count, _ in own)
    recalls = [right / count for count, right in own]
    return Listeners(statistics.fmean(recalls), sum(right for _, right in own) / clips, clips)
