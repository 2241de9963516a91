"""The registry of methods."""

from typing import Any

from ml.errors import InputError
from ml.methods.contract import Method
from ml.methods.efcm import EFCM
from ml.methods.encoder import ENCODER
from ml.methods.fusion import FUSION
from ml.methods.gender import GENDER
from ml.methods.hmm import HMM
from ml.methods.ilstm import ILSTM

_REGISTERED: tuple[Method[Any], ...] = (EFCM, HMM, GENDER, ILSTM, ENCODER, FUSION)
METHODS = {method.name: method for method in _REGISTERED}


def get_method(name: str) -> Method[Any]:
    if name not in METHODS:
        raise InputError(f"There is no method “{name}”. The methods are {', '.join(METHODS)}.")
    return METHODS[name]
