from typing import Any

from django import forms

from ml.emotions import PAD_SCALES, Point
from ml.methods import METHODS
from ml.methods.contract import Method
from ml.methods.options import OptionSpec, describe
from ml.papers import PAPERS
from webapp.common.forms import read_upload
from webapp.experiments import launching, suites
from webapp.listening import statistics
from webapp.listening.models import Dataset

DEVICES = [("auto", "A GPU if a worker has one"), ("cpu", "CPU"), ("cuda", "GPU")]
ACRONYMS = {"pad": "PAD", "snr": "SNR"}


def pad_settings(points: dict[str, Point]) -> dict[str, object]:
    """efcm's options for places that come from a study, and from no table."""
    places = (f"{label}: {p:.3f} {a:.3f} {d:.3f}" for label, (p, a, d) in points.items())
    return {"pad": "own", "pad_points": "; ".join(places)}


def _option_field(spec: OptionSpec) -> forms.Field:
    label = " ".join(ACRONYMS.get(word, word) for word in spec.name.split("_"))
    common: dict[str, Any] = {
        "label": label[0].upper() + label[1:],
        "help_text": spec.help,
        "initial": spec.default,
    }
    if spec.kind is bool:
        return forms.BooleanField(required=False, **common)
    if spec.choices:
        return forms.ChoiceField(choices=[(each, each) for each in spec.choices], **common)
    if spec.between:
        number: Any = forms.IntegerField if spec.kind is int else forms.FloatField
        return number(min_value=spec.between[0], max_value=spec.between[1], **common)
    return forms.CharField(required=False, max_length=2000, **common)


class LaunchForm(forms.Form):
    """Each method's fields derive from its options."""

    methods = forms.MultipleChoiceField(
        choices=[(name, name) for name in METHODS],
        error_messages={"required": "Tick at least one method."},
    )
    protocol = forms.ChoiceField(
        choices=list(launching.PROTOCOLS.items()),
        help_text="Only with speakers held out does the figure speak for new voices.",
    )
    folds = forms.FileField(
        label="File of folds",
        required=False,
        help_text="A table with the columns clip and test_fold.",
        widget=forms.FileInput({"data-shown-for": "protocol:file"}),
    )
    only = forms.MultipleChoiceField(label="Labels", widget=forms.CheckboxSelectMultiple)
    seed = forms.IntegerField(min_value=0, max_value=launching.MAX_SEED, initial=0)
    device = forms.ChoiceField(choices=DEVICES)

    def __init__(self, dataset: Dataset, data: Any, files: Any) -> None:
        super().__init__(
            data, files, initial={"methods": list(PAPERS), "only": sorted(dataset.labels)}
        )
        self.dataset = dataset
        self.fields["only"].choices = [(label, label) for label in sorted(dataset.labels)]  # type: ignore[attr-defined]
        for method in METHODS.values():
            for spec in describe(method.options):
                self.fields[f"{method.name}-{spec.name}"] = _option_field(spec)
        self._add_pad_fields()

    def _add_pad_fields(self) -> None:
        self.unplaced = sorted(set(self.dataset.labels) - set(PAD_SCALES["mehrabian"]))
        for index, label in enumerate(self.unplaced):
            self.fields[f"efcm-place-{index}"] = forms.CharField(
                label=f"Where is “{label}” in PAD space?",
                required=False,
                help_text="Three numbers from −1 to 1. Without them it has no links to the others.",
            )
        self.pad_studies = {
            str(s.pk): s for s in self.dataset.corpus.studies.all() if statistics.rates_pad(s)
        }
        if self.pad_studies:
            self.fields["efcm-study"] = forms.ChoiceField(
                label="Place the emotions by",
                required=False,
                choices=[
                    ("", "The PAD table"),
                    *((pk, f"Ratings in {s}") for pk, s in self.pad_studies.items()),
                ],
            )

    def method_cards(
        self,
    ) -> list[tuple[Method[Any], bool, list[forms.BoundField], list[forms.BoundField]]]:
        """Each method, whether it is ticked, its questions about this dataset, and its options."""
        cards = []
        for method in METHODS.values():
            options = [f"{method.name}-{spec.name}" for spec in describe(method.options)]
            questions = [
                n for n in self.fields if n.startswith(f"{method.name}-") and n not in options
            ]
            ticked = method.name in (self["methods"].value() or ())
            cards.append((method, ticked, [self[n] for n in questions], [self[n] for n in options]))
        return cards

    def requests(self) -> list[launching.Request]:
        data = self.cleaned_data
        folds = read_upload(data["folds"]) if data["protocol"] == "file" else None
        return [
            launching.Request(
                self.dataset,
                name,
                self._settings(name),
                data["protocol"],
                folds,
                data["only"],
                data["seed"],
            )
            for name in METHODS
            if name in data["methods"]
        ]

    def _settings(self, name: str) -> dict[str, object]:
        data = self.cleaned_data
        settings = {s.name: data[f"{name}-{s.name}"] for s in describe(METHODS[name].options)}
        if name != "efcm":
            return settings
        if study := self.pad_studies.get(data.get("efcm-study", "")):
            return settings | pad_settings(statistics.pad_points(study, self.dataset))
        places = ((label, data[f"efcm-place-{index}"]) for index, label in enumerate(self.unplaced))
        own = [f"{label}: {place}" for label, place in places if place]
        return settings | {"pad_points": "; ".join(filter(None, [settings["pad_points"], *own]))}


class SuiteForm(forms.Form):
    seeds = forms.IntegerField(min_value=1, max_value=suites.MOST_SEEDS)
    with_speakers = forms.BooleanField(label="Also with speakers held out", required=False)
    with_additions = forms.BooleanField(
        label="With our additions",
        required=False,
        help_text="Augmentation, schedules and the like, which the papers lack.",
    )

    DEFAULTS = {"seeds": suites.Choice.seeds, "with_additions": True}
