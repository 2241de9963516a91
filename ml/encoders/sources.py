"""Where an encoder's weights come from: the Hugging Face hub, a folder, or a model's own file."""

import hashlib
import io
import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml.errors import InputError

if TYPE_CHECKING:
    import torch

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
WAV2VEC2_FAMILY = ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat")
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

_bundles: dict[str, bytes] = {}


@dataclass(frozen=True)
class Source:
    config: dict[str, Any]
    tensors: dict[str, "torch.Tensor"]

    @property
    def is_whisper(self) -> bool:
        return self.config["model_type"] == "whisper"

    def indices_of(self, layers: str) -> range:
        """From 0. By default the middle: lower layers know little, and upper ones the words."""
        depth = self.config["encoder_layers" if self.is_whisper else "num_hidden_layers"]
        if not layers:
            return range(depth // 6, max(2 * depth // 3, 1))
        first, _, last = layers.partition("-")
        if int(last or first) > depth:
            raise InputError(
                f"This encoder has {depth} layers, so it has no layer {last or first}."
            )
        return range(int(first) - 1, int(last or first))


def is_folder(name: str) -> bool:
    return not HUB_NAME.fullmatch(name) and name not in _bundles


def identity(name: str) -> str:
    """Changes when the weights in a folder do, so that cached features are not taken for theirs."""
    if not is_folder(name):
        return name
    files = (Path(name).expanduser() / each for each in WEIGHTS)
    return repr([name, *((f.stat().st_size, f.stat().st_mtime) for f in files if f.is_file())])


def read(name: str) -> Source:
    import safetensors.torch
    import torch

    if name in _bundles:
        with zipfile.ZipFile(io.BytesIO(_bundles[name])) as archive:
            config = json.loads(archive.read(CONFIG))
            return Source(_checked(config, name), safetensors.torch.load(archive.read(WEIGHTS[0])))
    folder = Path(name).expanduser() if is_folder(name) else _from_hub(name)
    if not (weights := _weights_in(folder)):
        raise InputError(f"The folder {folder} has no {CONFIG} with {' or '.join(WEIGHTS)}.")
    try:
        config = _checked(json.loads((folder / CONFIG).read_bytes()), name)
        if (folder / PREPROCESSOR).is_file():
            preparation = json.loads((folder / PREPROCESSOR).read_bytes())
            config["do_normalize"] = preparation.get("do_normalize", True)
        if weights.suffix == ".safetensors":
            return Source(config, safetensors.torch.load_file(weights))
        return Source(config, torch.load(weights, "cpu", weights_only=True))
    except InputError:
        raise
    except Exception as error:  # each of the three readers has errors of its own
        raise InputError(f"The encoder in {folder} is damaged: {error}") from error


def _checked(config: dict[str, Any], name: str) -> dict[str, Any]:
    if (kind := config.get("model_type")) not in ("whisper", *WAV2VEC2_FAMILY):
        kinds = ", ".join(WAV2VEC2_FAMILY)
        raise InputError(f"“{name}” is a {kind} model. An encoder is whisper, {kinds}.")
    return config


def _weights_in(folder: Path) -> Path | None:
    found = (folder / name for name in WEIGHTS if (folder / name).is_file())
    return next(found, None) if (folder / CONFIG).is_file() else None


def _from_hub(name: str) -> Path:
    """A copy that is already here is used as it is, so results do not drift with the hub."""
    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(name, CONFIG)
        if isinstance(cached, str) and _weights_in(Path(cached).parent):
            return Path(cached).parent
        # Asked once first, since a download would go on trying a dead network for minutes.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, CONFIG), timeout=15)
        config = Path(huggingface_hub.hf_hub_download(name, CONFIG))
        _checked(json.loads(config.read_bytes()), name)
        for weights in WEIGHTS:
            folder = huggingface_hub.snapshot_download(name, allow_patterns=[PREPROCESSOR, weights])
            if _weights_in(Path(folder)):
                break
    except InputError:
        raise
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise InputError(
            f"The encoder “{name}” could not be fetched from the Hugging Face hub. Check the name "
            f"and the network, or run `hf download {name} --local-dir FOLDER` on another machine, "
            "copy that folder here and set the option encoder=FOLDER."
        ) from error
    return Path(folder)


def bundle(name: str, layers: str) -> bytes:
    """A zip of the encoder up to the last of `layers`, with which a model needs no hub."""
    import safetensors.torch

    source, tensors = read(name), {}
    depth = source.indices_of(layers).stop
    for key, tensor in source.tensors.items():
        layer = re.search(r"encoder\.layers\.(\d+)\.", key)
        if not re.search(r"decoder\.|proj_out", key) and not (layer and int(layer[1]) >= depth):
            half = tensor.half()
            tensors[key] = (half if half.to(tensor.dtype).equal(tensor) else tensor).clone()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(CONFIG), json.dumps(source.config))
        archive.writestr(zipfile.ZipInfo(WEIGHTS[0]), safetensors.torch.save(tensors))
    return buffer.getvalue()


def adopt(content: bytes) -> str:
    """The name under which this process can `read` a `bundle`."""
    name = f"bundle:{hashlib.sha256(content).hexdigest()}"
    _bundles.setdefault(name, content)
    return name
