"""The tables of a run or a leaderboard, for pages and for papers."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from webapp.common.budget import expect
from webapp.common.charts import confusion_chart
from webapp.common.papers import Percent, Table
from webapp.experiments.models import Run
from webapp.experiments.results import GroupScore, Results
from webapp.listening.models import Dataset
from webapp.review import comparing, doubts, leaderboard

GROUP_COLUMNS = ["Clips", "UAR", "Accuracy"]


def _confusion(results: Results, *, in_percent: bool = False) -> Table:
    counts = results.confusion.tolist()
    rows = [
        [label, *([Percent(count / max(sum(own), 1)) for count in own] if in_percent else own)]
        for label, own in zip(results.labels, counts, strict=True)
    ]
    title = "Confusion matrix" + (", per cent of each row" if in_percent else "")
    chart = confusion_chart(results.labels, counts, in_percent=in_percent)
    return Table(title, ["True label", *results.labels], rows, chart)


def _labels(results: Results) -> Table:
    rows = [
        [label, score.clips, *(Percent.of(v) for v in (score.recall, score.precision, score.f1))]
        for label, score in results.by_label()
    ]
    return Table("By label", ["Label", "Clips", "Recall", "Precision", "F1"], rows)


def _groups(name: str, scores: list[GroupScore]) -> Table:
    rows = [[s.name, s.clips, Percent(s.uar), Percent(s.accuracy)] for s in scores]
    return Table(f"By {name}", [name.title(), *GROUP_COLUMNS], rows)


def _durations(results: Results) -> Table:
    """In quarters of the clips."""
    seconds = np.array(results.column("audio__seconds"), float).round(1)  # NaN once withdrawn
    known = np.isfinite(seconds)
    edges = np.quantile(seconds[known], [0.25, 0.5, 0.75]) if known.any() else np.zeros(0)
    quarters = np.searchsorted(edges, seconds)
    names = np.full(len(seconds), "", object)
    for quarter in np.unique(quarters[known]):
        own = known & (quarters == quarter)
        names[own] = f"{seconds[own].min():g} to {seconds[own].max():g} s"
    scores = results.by(names.tolist())
    return _groups("duration", sorted(scores, key=lambda score: float(score.name.split()[0])))


def _reliability(results: Results) -> Table:
    rows = [[Percent(b.confidence), b.clips, Percent(b.accuracy)] for b in results.reliability]
    return Table("Reliability", ["Mean confidence", "Clips", "Accuracy"], rows)


def _predictions(results: Results) -> Table:
    """The most doubted first."""
    expect("Writing the predictions", reads=3 * results.clips)
    paths, speakers = results.column("path"), results.speakers.tolist()
    rows = [
        [
            *(paths[index], speakers[index]),
            *(results.labels[each[index]] for each in (results.truth, results.predicted)),
            *results.probabilities[index].astype(float).round(6).tolist(),
        ]
        for index in doubts.order(results)
    ]
    header = ["clip", "speaker", "label", "predicted", *(f"p_{each}" for each in results.labels)]
    return Table("Held-out predictions", header, rows)


RUN_TABLES: dict[str, Callable[[Results], Table]] = {
    "confusion": _confusion,
    "confusion-percent": partial(_confusion, in_percent=True),
    "labels": _labels,
    "speaker": lambda results: _groups("speaker", results.by_speaker()),
    "sex": lambda results: _groups("sex", results.by(results.column("sex"))),
    "text": lambda results: _groups("text", results.by([t[:200] for t in results.column("text")])),
    "duration": _durations,
    "reliability": _reliability,
    "predictions": _predictions,
}


def of_leaderboard(dataset: Dataset, format: str) -> Table:
    header = ["Test", "Method", "Seeds", "UAR", "SD", "Accuracy", "UAR low", "UAR high"]
    rows: list[list] = []
    for contest in leaderboard.contests(dataset):
        run = contest.run
        notes = [*run.caveats, *([] if run.is_speaker_independent else ["not speaker-independent"])]
        notes += run.labels if len(run.labels) < len(dataset.labels) else []
        test = ", ".join([run.protocol_title, *notes])
        for entry in contest.entries:
            figures = (entry.uar, entry.deviation, entry.accuracy, *entry.interval)
            name = f"{entry.run.name} {entry.changes}".strip()
            rows.append([test, name, len(entry.runs), *map(Percent.of, figures)])
        if heard := contest.listeners:
            figures = (heard.uar, None, heard.accuracy, None, None)
            who = "One listener, against the intended label"
            rows.append([test, who, None, *map(Percent.of, figures)])
    title = f"Per cent, on {dataset.corpus}, {str(dataset).lower()}"
    return Table(title, header, rows) if format == "csv" else _for_print(title, rows)


def _for_print(title: str, rows: list[list]) -> Table:
    """A leaderboard with a heading for each test, and with seeds only if some row has several."""
    has_seeds, printed = any(deviation for *_, deviation, _, _, _ in rows), []
    for test, own in itertools.groupby(rows, key=lambda row: row[0]):
        printed.append([test])
        for _, name, seeds, uar, deviation, accuracy, low, high in own:
            interval = low and f"{low}–{high}"
            printed.append([name, uar, interval, *[deviation, seeds] * has_seeds, accuracy])
    header = ["Method", "UAR (%)", "95 % interval", *["SD", "Seeds"] * has_seeds, "Accuracy (%)"]
    return Table(title, header, printed)


def of_comparison(first: Run, second: Run) -> Table:
    found = comparing.compare(first, second)
    gap, names = found.difference, [f"{run.name} ({str(run).lower()})" for run in (first, second)]
    header = ["First", "Second", "First's UAR", "Second's UAR", "Gain", "Low", "High", "p"]
    figures = map(Percent, (*found.uars, gap.uar, *gap.interval))
    title = f"Per cent, with the gain's 95 % interval, paired by {gap.units}"
    return Table(title, header, [[*names, *figures, round(gap.p_value, 4)]])
