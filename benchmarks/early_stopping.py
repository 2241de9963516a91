"""EMO-DB's listening test, replayed in random order with early stopping.

The rates say nothing of who heard what, so recognition and naturalness are shuffled apart.
"""

import random
import statistics
from collections import defaultdict

from benchmarks.corpora import corpus_folder
from ml.consensus.rules import Rule
from ml.consensus.stopping import AUDIT_SHARE, CONFIDENCE, Stopper, fit_priors
from ml.consensus.vote_files import read_votes
from ml.consensus.votes import Ballot, Tally
from ml.corpora.layouts import read_names

RULE = Rule("emodb")


def replay(rates: bytes, *, seed: int, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """For the clips that may stop: the share of their votes used, and of their decisions kept."""
    rng, panels = random.Random(seed), defaultdict[str, list[Ballot]](list)
    for clip, ballot in read_votes(rates).votes:
        panels[clip].append(ballot)
    for clip, panel in panels.items():
        heard, found = rng.sample(panel, len(panel)), rng.sample(panel, len(panel))
        panels[clip] = [a._replace(natural=b.natural) for a, b in zip(heard, found, strict=True)]
    intended = {
        clip: known.label for clip, known in zip(panels, read_names(list(panels)), strict=True)
    }
    labels = sorted(set(intended.values()))
    audited = {clip for clip in panels if rng.random() < AUDIT_SHARE}
    tallies, stopped = {clip: Tally() for clip in panels}, set()
    # Listeners come one after another, so the prior only knows the audited votes so far.
    for seat in range(max(map(len, panels.values()))):
        priors = fit_priors([(tallies[clip], intended[clip]) for clip in audited], labels)
        for clip, panel in panels.items():
            if seat < len(panel) and clip not in stopped:
                tallies[clip].add(panel[seat])
                stopper = Stopper(
                    RULE, len(panel), labels, confidence, priors, asks_naturalness=True
                )
                if clip not in audited and stopper.should_stop(tallies[clip], intended[clip]):
                    stopped.add(clip)
    others = [clip for clip in panels if clip not in audited]
    used = sum(tallies[clip].votes for clip in others) / sum(len(panels[clip]) for clip in others)
    return used, statistics.fmean(
        RULE.decide(tallies[clip], intended[clip]).label
        == RULE.decide(Tally.of(panels[clip]), intended[clip]).label
        for clip in others
    )


def main() -> None:
    rates = (corpus_folder("emodb") / "erkennung.txt").read_bytes()
    for confidence in (CONFIDENCE, 1):
        used, same = zip(
            *(replay(rates, seed=s, confidence=confidence) for s in range(20)), strict=True
        )
        print(
            f"Confidence {confidence:.0%}, 20 orders: {statistics.fmean(used):.1%} of the votes "
            f"(at most {max(used):.1%}), "
            f"{statistics.fmean(same):.1%} the same (at least {min(same):.1%})"
        )


if __name__ == "__main__":
    main()
