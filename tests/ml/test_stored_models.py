"""Models that a release wrote, from synthesised clips, must go on giving the same answers."""

import json
from pathlib import Path

import pytest

from ml.model import Model
from tests import synth

STORED = Path(__file__).parents[1] / "stored"
EXPECTED = json.loads((STORED / "predictions.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_predicts_as_it_did(name):
    model = Model.from_bytes((STORED / name).read_bytes())
    speech = synth.voice(150, 1, formants=(560, 1600, 2800))
    assert model.predict(speech).tolist() == pytest.approx(EXPECTED[name], abs=0.03)
