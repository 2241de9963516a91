"""Dawid and Skene's model (1979): a confusion matrix per listener, fitted by EM."""

from collections.abc import Mapping, Sequence

import numpy as np

from ml.consensus.votes import Ballot

ROUNDS = 100
# Imagined votes in each row of a listener's matrix, so that a few real ones prove little.
PRIOR_RIGHT, PRIOR_WRONG = 2.0, 1.0


def posteriors(ballots: Mapping[int, Sequence[Ballot]]) -> dict[int, dict[str, float]]:
    """For each clip with votes, the probability of each label. Nameless votes share one matrix."""
    votes = [(clip, b.listener, b.label) for clip, own in ballots.items() for b in own if b.label]
    if not votes:
        return {}
    (clips, clip_of), (listeners, listener_of), (labels, said) = (
        np.unique(column, return_inverse=True) for column in zip(*votes, strict=True)
    )
    count = len(labels)
    response_of, responses = listener_of * count + said, len(listeners) * count

    def sums(groups: np.ndarray, size: int, rows: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(groups, row, size) for row in rows])

    prior = PRIOR_RIGHT * np.eye(count) + PRIOR_WRONG / count
    truth = sums(clip_of, len(clips), np.eye(count)[:, said])  # (labels, clips)
    truth /= truth.sum(axis=0)
    for _ in range(ROUNDS):
        # (true label, listener, answer)
        confusions = sums(response_of, responses, truth[:, clip_of]).reshape(count, -1, count)
        confusions += prior[:, None]
        confusions /= confusions.sum(axis=2, keepdims=True)
        evidence = sums(clip_of, len(clips), np.log(confusions).reshape(count, -1)[:, response_of])
        evidence += np.log(truth.sum(axis=1, keepdims=True) + 1)
        previous, truth = truth, np.exp(evidence - evidence.max(axis=0))
        truth /= truth.sum(axis=0)
        if np.abs(truth - previous).max() < 1e-4:
            break
    return {
        clip: dict(zip(labels.tolist(), column, strict=True))
        for clip, column in zip(clips.tolist(), truth.T.tolist(), strict=True)
    }
