"""Votes as one file, in forms that `import_votes` reads back. Listeners have pseudonyms."""

from collections.abc import Sequence

from ml.consensus import label_studio
from ml.consensus.votes import Ballot
from ml.errors import InputError
from ml.tables import write_csv
from webapp.common.budget import expect
from webapp.corpora.models import Corpus
from webapp.listening.ballots import ballots_in, votes_in
from webapp.listening.models import Study

Votes = Sequence[tuple[str, Sequence[Ballot]]]  # by clip name


def votes_csv(votes: Votes) -> str:
    """A row for each vote. A column that no vote uses is left out."""
    ballots = [(clip, ballot) for clip, own in votes for ballot in own]
    flags = [
        name
        for name, usual in Ballot._field_defaults.items()
        if name != "ratings" and any(getattr(ballot, name) != usual for _, ballot in ballots)
    ]
    dimensions = sorted({name for _, ballot in ballots for name in ballot.ratings})
    words = {True: "yes", False: "no", None: ""}
    rows = (
        (
            *(clip, ballot.listener, ballot.label),
            *(words[getattr(ballot, name)] for name in flags),
            *(ballot.ratings.get(name, "") for name in dimensions),
        )
        for clip, ballot in ballots
    )
    return write_csv(["clip", "listener", "label", *flags, *dimensions], rows)


FORMATS = {"csv": (votes_csv, "csv"), "label-studio": (label_studio.write, "json")}


def export_votes(corpus: Corpus, studies: Sequence[Study], format: str) -> str:
    """The votes that count: no practice, gold or repeat, and none of an excluded listener."""
    expect("Writing the votes", reads=2 * votes_in(studies))
    if not (ballots := ballots_in(studies)):
        raise InputError(f"“{corpus}” has no votes to export.")
    clips = corpus.clips.order_by("path", "pk").values_list("pk", "path")
    return FORMATS[format][0]([(path, ballots.get(pk, [])) for pk, path in clips])
