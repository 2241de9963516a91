import numpy as np
import pytest
import torch

from ml.emotions import PAD_SCALES
from ml.errors import InputError
from ml.methods.contract import Monitor, TrainingSet
from ml.methods.efcm import EfcmOptions
from ml.methods.efcm.classifier import CognitiveMap, links

LABELS = ["anger", "boredom", "happiness", "sadness"]
VECTORS = np.random.default_rng(0).standard_normal((40, 6)).astype("f4")
TARGETS = np.arange(40) % 4


def settled_state(**settings):
    fitted = CognitiveMap(EfcmOptions(ridge=False, **settings), LABELS, "cpu")
    features = [{"all": vector} for vector in VECTORS]
    fitted.fit(
        TrainingSet(features, TARGETS, np.full(40, ""), np.arange(40), np.ones(40, bool), TARGETS),
        Monitor(),
    )
    return fitted._settle(fitted._inputs(VECTORS) @ fitted.input_weights).numpy()


def test_at_its_fixed_point_the_map_is_least_squares_and_before_it_pad_matters():
    inputs = np.column_stack([VECTORS, np.ones(40)])
    least_squares = inputs @ np.linalg.pinv(inputs) @ np.eye(4)[TARGETS]
    assert settled_state(steps=200) == pytest.approx(least_squares, abs=1e-5)
    assert settled_state(steps=2, pad="none") == pytest.approx(least_squares, abs=1e-5)
    assert np.abs(settled_state(steps=2) - least_squares).max() > 0.01


def test_links_are_reciprocal_distances_scaled_to_converge():
    points = PAD_SCALES["chinese"]
    weights = links(LABELS, points)
    distances = [
        np.linalg.norm(np.subtract(points["anger"], points[other])) for other in LABELS[1:]
    ]
    assert np.ptp(weights[0, 1:].numpy() * distances) < 1e-6
    assert float(torch.linalg.eigvalsh(weights).abs().max()) == pytest.approx(0.5)


def test_own_labels_at_one_point_or_at_none():
    points = EfcmOptions(pad_points="Awe: 0.1, 0.2, −0.3; 敬畏: .1 .2 -.3").points()
    weights = links(["awe", "敬畏", "anger", "smug"], points)
    assert torch.isfinite(weights).all()
    assert weights[0, 1] == weights.max()
    assert not weights[3].any()


@pytest.mark.parametrize("text", ["awe", "awe: 1 2", "awe: 1 2 nan", ": 1 2 3"])
def test_a_malformed_place_is_refused(text):
    with pytest.raises(InputError, match="PAD space"):
        EfcmOptions(pad_points=text)
