"""Votes from elsewhere: rows, counts or rates in a table, or Label Studio's JSON."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ml.consensus import label_studio
from ml.consensus.votes import NONE_OF_THESE, Ballot, canonical_answer
from ml.corpora.layouts import read_names
from ml.emotions import SYNONYMS
from ml.errors import InputError, some
from ml.tables import CLIP_HEADINGS, LABEL_HEADINGS, NO_VALUE, Row, Table, read_table

MAX_VOTES = 2_000_000
MAX_ANSWERS = 200  # distinct labels; more means that the wrong column was read
COLUMNS = {
    "listener": ("listener", "listener id", "annotator", "rater", "worker", "worker id", "user"),
    "label": (*LABEL_HEADINGS, "vote", "answer", "response"),
    "natural": ("natural", "natuerlich", "natürlich"),
    "recognised": ("recognised", "recognized", "erkannt"),
    "gives_away": ("gives away",),
    "blind": ("blind",),
}
DIMENSIONS = ("pleasure", "arousal", "dominance", "quality")
NOT_COUNTS = {"clip", "total", "sum", "votes", "n", "id", "index", "nr", "nr.", "no.", "#"}
NOT_COUNTS |= {"speaker", "sex", "text", "label", "intended", "notes", "comment"}
YES_OR_NO = dict.fromkeys(["yes", "y", "true", "1"], True)
YES_OR_NO |= dict.fromkeys(["no", "n", "false", "0"], False)
USUAL_PANEL = 20


@dataclass
class VoteFile:
    votes: list[tuple[str, Ballot]] = field(default_factory=list)  # each with its clip's name
    rejected: list[tuple[str, str]] = field(default_factory=list)  # a clip's name, and why
    skipped: int = 0

    def add(self, clip: str, ballot: Ballot, times: int = 1) -> None:
        if len(self.votes) + times > MAX_VOTES:
            raise InputError(f"The file is over the limit of {MAX_VOTES:,} votes.")
        self.votes += [(clip, ballot)] * times


def read_votes(content: bytes) -> VoteFile:
    found = VoteFile()
    if label_studio.looks_like_json(content):
        for clip, outcome in label_studio.read(content):
            if isinstance(outcome, Ballot):
                found.add(clip, outcome)
            elif outcome:
                found.rejected.append((clip, outcome))
            else:
                found.skipped += 1
    else:
        table = read_table(content, {"clip": (*CLIP_HEADINGS, "satz")}, COLUMNS)
        read_row = _reader_for(table)
        for row in table.rows:
            try:
                if not row["clip"]:
                    raise row.error("there is no clip")
                if row["clip"].lower() in ("total", "totals", "sum", "grand total"):
                    raise row.error("a total is no clip")
                counted = list(read_row(row))
            except InputError as error:
                found.rejected.append((row["clip"], str(error)))
                continue
            found.skipped += not counted
            for ballot, times in counted:
                found.add(row["clip"], ballot, times)
    if len(answers := {ballot.label for _, ballot in found.votes}) > MAX_ANSWERS:
        raise InputError(f"The file has over {MAX_ANSWERS} labels: {some(sorted(answers))}.")
    return found


Counted = Iterator[tuple[Ballot, int]]


def _reader_for(table: Table) -> Callable[[Row], Counted]:
    labels = {
        c: canonical_answer(c[:40]) for c in table.columns if c not in NOT_COUNTS | {*COLUMNS}
    }
    emotions = sum(label in SYNONYMS for label in labels.values())
    if "recognised" in table.columns:
        return _from_rates
    if "listener" in table.columns or ("label" in table.columns and emotions < 2):
        if not {"label", *DIMENSIONS} & set(table.columns):
            raise InputError(f"The table has listeners but no “label”, only {some(table.columns)}.")
        return _from_row
    labels = {column: label for column, label in labels.items() if not table.is_remarks(column)}
    if len(labels) < 2:
        raise InputError(
            "Votes need the columns clip, listener and label, or clip and a count for each label. "
            f"This table has {some(table.columns)}."
        )
    return lambda row: _from_counts(row, labels)


def _from_row(row: Row) -> Counted:
    def yes_or_no(column: str) -> bool | None:
        if row[column] and row[column].lower() not in YES_OR_NO:
            raise row.error(f"“{row[column]}” under {column} is neither yes nor no")
        return YES_OR_NO.get(row[column].lower())

    label = "" if row["label"].lower() in NO_VALUE else canonical_answer(row["label"])
    ratings = {name: row.number(name) for name in DIMENSIONS if row[name]}
    if not label and not ratings:
        raise row.error("there is no label")
    if label not in ("skip", "skipped"):
        flags = (yes_or_no("natural"), bool(yes_or_no("gives_away")))
        yield (
            Ballot(row["listener"][:150], label, *flags, ratings, yes_or_no("blind") is not False),
            1,
        )


def _from_counts(row: Row, labels: dict[str, str]) -> Counted:
    for column, label in labels.items():
        count = 0.0 if row[column].lower() in NO_VALUE else row.number(column)
        if count < 0 or not count.is_integer() or row[column][-4:-3] in (",", "."):
            raise row.error(f"“{row[column]}” under {column} is not a plain count of votes")
        yield Ballot("", label), int(count)


def _from_rates(row: Row) -> Counted:
    """Per cent of a panel who heard the intended emotion, and who found it natural.

    The panel's size is the one nearest 20 that gives those figures. What the others heard is not
    known, so they vote "none".
    """
    columns = ["recognised", "natural"] if row["natural"] else ["recognised"]
    rates = [row.number(column) / 100 for column in columns]
    label = canonical_answer(row["label"]) or read_names([row["clip"]])[0].label
    if not label:
        raise row.error("neither a label column nor the name gives the intended emotion")
    for panel in sorted(range(1, 201), key=lambda size: abs(size - USUAL_PANEL)):
        if all(0 <= rate <= 1 and abs(round(rate * panel) / panel - rate) < 6e-4 for rate in rates):
            break
    else:
        raise row.error("those are not percentages of a panel of listeners")
    heard, *natural = (round(rate * panel) for rate in rates)
    for seat in range(panel):
        answer = label if seat < heard else NONE_OF_THESE
        yield Ballot("", answer, seat < natural[0] if natural else None), 1
