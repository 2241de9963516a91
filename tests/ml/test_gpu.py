"""What only a GPU can show. `scripts/gpu-check` runs these with `ml/` alone."""

import pytest
import torch

from ml.methods import METHODS
from ml.methods.contract import Monitor
from ml.model import Model
from tests.ml.experiments import HELD_OUT, experiment, share_right
from tests.ml.test_peephole import check_against_the_definition

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


@pytest.mark.parametrize(
    "shape", [(1, 1, 1, 4), (30, 5, 7, 33), (280, 32, 52, 128), (20, 4, 8, 256)]
)
def test_the_gpu_kernels_follow_the_definition(shape):
    check_against_the_definition(
        pytest.importorskip("ml.networks.peephole_gpu"), *shape, device="cuda"
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_model_trains_on_the_gpu_and_predicts_alike_on_the_cpu(tmp_path, method):
    trial = experiment(tmp_path, method, device="cuda")
    model = trial.fit(HELD_OUT, Monitor())
    probabilities = trial.test(model, HELD_OUT).probabilities
    assert share_right(trial, probabilities) > 0.75
    on_cpu = trial.test(Model.from_bytes(model.to_bytes()), HELD_OUT).probabilities
    assert on_cpu == pytest.approx(probabilities, abs=0.01)
