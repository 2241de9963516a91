"""The methods' options in the schema, derived from their dataclasses."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from ml.methods import METHODS
from ml.methods.options import OptionSpec, describe

TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def _schema_of(spec: OptionSpec) -> dict[str, Any]:
    schema = {"type": TYPES[spec.kind], "default": spec.default, "description": spec.help}
    if spec.between:
        schema |= dict(zip(("minimum", "maximum"), spec.between, strict=True))
    return schema | ({"enum": list(spec.choices)} if spec.choices else {})


OPTIONS = [
    {
        "title": method.name,
        "description": method.summary,
        "type": "object",
        "properties": {spec.name: _schema_of(spec) for spec in describe(method.options)},
        "additionalProperties": False,
    }
    for method in METHODS.values()
]


@extend_schema_field({"anyOf": OPTIONS})
class OptionsField(serializers.DictField):
    """Checked once the method is known."""
