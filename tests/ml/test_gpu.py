"""What only a GPU can show. `scripts/gpu-check` runs these with `ml/` alone."""

import json

import pytest
import safetensors.torch
import torch

from ml.encoders.whisper import Block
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


def untrained_whisper(folder):
    """A GPU's host may not reach the hub."""
    sizes = {"d_model": 64, "encoder_attention_heads": 2, "encoder_ffn_dim": 128}
    config = {"model_type": "whisper", "encoder_layers": 3, "num_mel_bins": 80} | sizes
    torch.manual_seed(0)
    parts = {"conv1": torch.nn.Conv1d(80, 64, 3), "conv2": torch.nn.Conv1d(64, 64, 3)}
    parts["layers"] = torch.nn.ModuleList(Block(64, 2, 128) for _ in range(3))
    weights = {"encoder.embed_positions.weight": torch.zeros(1500, 64)}
    for name, tensor in torch.nn.ModuleDict(parts).state_dict().items():
        pieces = zip("qkv", tensor.chunk(3), strict=True) if "qkv" in name else [("", tensor)]
        weights |= {f"encoder.{name.replace('qkv', k)}": piece.clone() for k, piece in pieces}
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize(
    ("method", "settings"),
    [*((name, {}) for name in METHODS), ("encoder", {"tuned_layers": 1, "batch_size": 6})],
)
def test_a_model_trains_on_the_gpu_and_predicts_alike_on_the_cpu(tmp_path, method, settings):
    if method == "encoder":
        settings = settings | {"encoder": untrained_whisper(tmp_path), "int8": False}
    trial = experiment(tmp_path, method, device="cuda", **settings)
    model = trial.fit(HELD_OUT, Monitor())
    probabilities = trial.test(model, HELD_OUT).probabilities
    assert share_right(trial, probabilities) > 0.75
    on_cpu = trial.test(Model.from_bytes(model.to_bytes()), HELD_OUT).probabilities
    assert on_cpu == pytest.approx(probabilities, abs=0.03)
