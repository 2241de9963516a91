"""How the torch classifiers write themselves down: safetensors, with JSON beside it."""

import json
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch

from ml.methods.contract import Files


def pack(tensors: Mapping[str, torch.Tensor], **layout: Any) -> Files:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return {
        "weights.safetensors": safetensors.torch.save(plain),
        "layout.json": json.dumps(layout).encode(),
    }


def unpack(
    files: Mapping[str, bytes], device: str
) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    tensors = safetensors.torch.load(files["weights.safetensors"])
    layout = json.loads(files["layout.json"])
    return {name: tensor.to(device) for name, tensor in tensors.items()}, layout
