"""Stopping a clip's votes early, once a counting rule's outcome is certain or nearly so.

Each thing that a rule counts (a label, "natural", "the words give it away") is taken as a coin of
the clip's own, with a beta prior. The coins are taken as independent.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ml.consensus.rules import Rule
from ml.consensus.votes import NON_LABELS, Tally

CONFIDENCE = 0.95
AUDIT_SHARE = 0.15  # of clips that always get every vote
FEWEST_CLIPS = 20  # with several votes each, before a fitted prior is trusted
STRONGEST_PRIOR = 20.0  # votes' worth

Beta = tuple[float, float]


def fit_priors(audited: Sequence[tuple[Tally, str]], labels: Sequence[str]) -> dict[str, Beta]:
    """From the (tally, intended label) of clips that are never stopped, finished or not."""
    known = [(tally, intended) for tally, intended in audited if intended]
    samples = {
        "intended": [[(t.labels[meant], t.votes)] for t, meant in known],
        "other": [[(t.labels[x], t.votes) for x in labels if x != meant] for t, meant in known],
        "any": [[(t.labels[x], t.votes) for x in labels] for t, _ in audited],
        "natural": [[(t.natural, t.judged_naturalness)] for t, _ in audited],
        "gives_away": [[(t.gives_away, t.votes)] for t, _ in audited],
    }
    return {
        name: _fit_beta(coin for coins in clips for coin in coins)
        for name, clips in samples.items()
        if sum(bool(coins) and coins[0][1] > 2 for coins in clips) >= FEWEST_CLIPS
    }


def _fit_beta(coins: Iterable[tuple[int, int]]) -> Beta:
    """By moments, from (heads, throws). The imagined throws keep it off 0 and 1."""
    heads, throws, head_pairs, pairs = 1.0, 2.0, 2 / 3, 2.0
    for won, thrown in coins:
        heads, throws = heads + won, throws + thrown
        head_pairs, pairs = head_pairs + won * (won - 1), pairs + thrown * (thrown - 1)
    mean = heads / throws
    correlation = (head_pairs / pairs - mean**2) / (mean * (1 - mean))
    strength = 1 / min(max(correlation, 1 / (STRONGEST_PRIOR + 1)), 0.9) - 1
    return mean * strength, (1 - mean) * strength


@lru_cache(maxsize=65536)
def _chance_of_at_least(needed: int, throws: int, alpha: float, beta: float) -> float:
    """The beta-binomial's upper tail."""

    def log_beta(first: float, second: float) -> float:
        return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)

    return sum(
        math.comb(throws, heads)
        * math.exp(log_beta(alpha + heads, beta + throws - heads) - log_beta(alpha, beta))
        for heads in range(needed, throws + 1)
    )


@dataclass(frozen=True)
class Stopper:
    rule: Rule
    planned: int  # votes for a clip that does not stop
    labels: Sequence[str]
    confidence: float  # 1 stops only what cannot change
    priors: Mapping[str, Sequence[float]]
    asks_naturalness: bool = False
    asks_giveaway: bool = False

    def should_stop(self, tally: Tally, intended: str = "") -> bool:
        if not self.rule.min_votes <= tally.votes < self.planned:
            return False
        remaining = self.planned - tally.votes

        def chance(name: str, heads: int, needed: int) -> tuple[float, float]:
            """The least and the most that the chance of `needed` heads in the end can be."""
            if heads >= needed or heads + remaining < needed:
                return (float(heads >= needed),) * 2
            if self.confidence == 1 or name not in self.priors:
                return 0.0, 1.0
            alpha, beta = self.priors[name]
            tails = tally.votes - heads
            return (
                _chance_of_at_least(needed - heads, remaining, alpha + heads, beta + tails),
            ) * 2

        def label_chance(label: str) -> tuple[float, float]:
            name = "any" if not intended else "intended" if label == intended else "other"
            return chance(name, tally.labels[label], self.rule.votes_needed(self.planned))

        least = most = 1.0  # the chance of passing the rule's other tests
        if self.asks_naturalness:
            least, most = chance("natural", tally.natural, self.rule.natural_needed(self.planned))
        if self.asks_giveaway:
            low, high = chance("gives_away", tally.gives_away, self.planned // 2 + 1)
            least, most = least * (1 - high), most * (1 - low)
        # What is judged is the decision on the votes so far, so a stopped clip needs no special
        # treatment when the rule is applied.
        if label := self.rule.decide(tally, intended).label:
            return label_chance(label)[0] * least >= self.confidence and self._stays_ahead(
                tally, label
            )
        keepable = [intended] if self.rule.name == "emodb" else [*{*self.labels, *tally.labels}]
        kept = sum(
            label_chance(label)[1] for label in keepable if label and label not in NON_LABELS
        )
        return 1 - min(kept, 1) * most >= self.confidence

    def _stays_ahead(self, tally: Tally, label: str) -> bool:
        """With a share of a half or less, a rival could pass a label that has reached it."""
        if self.rule.name != "share" or self.rule.share > 0.5:
            return True
        rival = max((count for other, count in tally.labels.items() if other != label), default=0)
        return tally.labels[label] > rival + self.planned - tally.votes
