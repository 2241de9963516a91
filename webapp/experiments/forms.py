from typing import Any

from django import forms

from ml.emotions import PAD_SCALES, Point
from ml.evaluation import sweeps
from ml.methods import METHODS
from ml.methods.contract import Method
from ml.methods.options import Options, OptionSpec, describe
from ml.papers import PAPERS
from webapp.accounts.models import User
from webapp.common.forms import read_table_upload
from webapp.corpora.models import Corpus
from webapp.experiments import planning, suites
from webapp.listening import statistics
from webapp.listening.models import Dataset

DEVICES = [("auto", "A GPU if a worker has one"), ("cpu", "CPU"), ("cuda", "GPU")]
# The form asks it once, beside the protocol, for all the methods.
(SHARED,) = (spec for spec in describe(Options) if spec.name == "part_recordings")
ORDER = sorted(METHODS, key=lambda name: name != "encoder")  # the best, and soonest done, first
ACRONYMS = {"pad": "PAD", "snr": "SNR"}


def pad_settings(points: dict[str, Point]) -> dict[str, object]:
    """efcm's options for places that come from a study, and from no table."""
    places = (f"{label}: {p:.3f} {a:.3f} {d:.3f}" for label, (p, a, d) in points.items())
    return {"pad": "own", "pad_points": "; ".join(places)}


def _own_options(method: Method[Any]) -> list[OptionSpec]:
    return [spec for spec in describe(method.options) if spec != SHARED]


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


class DatasetField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.corpus}, {str(obj).lower()}"


class LaunchForm(forms.Form):
    """Each method's fields derive from its options."""

    methods = forms.MultipleChoiceField(
        choices=[(name, name) for name in METHODS],
        error_messages={"required": "Tick at least one method."},
    )
    protocol = forms.ChoiceField(
        choices=list(planning.PROTOCOLS.items()),
        help_text="Only with speakers held out does the figure speak for new voices.",
    )
    folds = forms.FileField(
        label="File of folds",
        required=False,
        help_text="A table with the columns clip and test_fold.",
        widget=forms.FileInput({"data-shown-for": "protocol:file"}),
    )
    test_on = DatasetField(
        Dataset.objects.none(),
        label="Dataset to test on",
        required=False,
        help_text="Over the labels that the two share. The run is listed under that dataset.",
        widget=forms.Select({"data-shown-for": "protocol:across"}),
    )
    part_recordings = forms.BooleanField(
        label="Let the folds part a recording’s cuts",
        required=False,
        help_text="They share a room and a microphone, so the figure may flatter, and is marked.",
    )
    only = forms.MultipleChoiceField(label="Labels", widget=forms.CheckboxSelectMultiple)
    seed = forms.IntegerField(
        label="First seed", min_value=0, max_value=planning.MAX_SEED, initial=0
    )
    seeds = forms.IntegerField(
        min_value=1,
        max_value=planning.MOST_SEEDS,
        initial=1,
        required=False,
        help_text="A run for each, counting up from the first.",
    )
    device = forms.ChoiceField(choices=DEVICES)

    def __init__(self, dataset: Dataset, user: User, data: Any, files: Any) -> None:
        common = sorted(dataset.labels.keys() - dict(dataset.rare_labels).keys())
        has_sexes = all(dataset.rows.filter(sex=sex).exists() for sex in ("female", "male"))
        methods = [name for name in ("encoder", *PAPERS) if has_sexes or name != "gender"]
        initial = {"methods": methods, "encoder-preset": "quick"}
        super().__init__(
            data, files, initial=initial | {"only": common if common[1:] else list(dataset.labels)}
        )
        self.dataset, self.user = dataset, user
        others = Dataset.objects.filter(corpus__in=Corpus.objects.visible_to(user), seconds__gt=0)
        others = others.exclude(pk=dataset.pk).select_related("corpus").order_by("corpus", "number")
        self.fields["test_on"].queryset = others  # type: ignore[attr-defined]
        self.fields["only"].choices = [(label, label) for label in sorted(dataset.labels)]  # type: ignore[attr-defined]
        for method in METHODS.values():
            for spec in _own_options(method):
                self.fields[f"{method.name}-{spec.name}"] = _option_field(spec)
            self.fields[f"{method.name}-sweep"] = forms.CharField(
                label="Sweep",
                required=False,
                max_length=2000,
                widget=forms.Textarea({"rows": 2, "placeholder": "augment=none,speed"}),
                help_text="An option and its values on each line. Each training fold chooses.",
            )
        self._add_pad_fields()
        self.recordings = len(dataset.rows.exclude(source="").values("source").distinct()[:2])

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
        """Each method, whether it is ticked, what it asks openly, and its other options."""
        cards = []
        for method in (METHODS[name] for name in ORDER):
            names = [*(spec.name for spec in _own_options(method)), "sweep"]
            options = [f"{method.name}-{name}" for name in names if name != "preset"]
            questions = [
                n for n in self.fields if n.startswith(f"{method.name}-") and n not in options
            ]
            ticked = method.name in (self["methods"].value() or ())
            cards.append((method, ticked, [self[n] for n in questions], [self[n] for n in options]))
        return cards

    def requests(self) -> list[planning.Request]:
        data = self.cleaned_data
        folds = read_table_upload(data["folds"]) if data["protocol"] == "file" else None
        requests = [
            planning.Request(
                self.dataset,
                name,
                self._settings(name),
                data["protocol"],
                folds,
                data["only"],
                data["seed"],
                sweeps.combinations(data[f"{name}-sweep"].splitlines()),
                data["test_on"] if data["protocol"] == "across" else None,
                may_read_folders=self.user.is_superuser,
            )
            for name in ORDER
            if name in data["methods"]
        ]
        return [each for request in requests for each in request.repeated(data["seeds"] or 1)]

    def _settings(self, name: str) -> dict[str, object]:
        data = self.cleaned_data
        settings = {s.name: data[f"{name}-{s.name}"] for s in _own_options(METHODS[name])}
        settings[SHARED.name] = data[SHARED.name]
        if name != "efcm":
            return settings
        if study := self.pad_studies.get(data.get("efcm-study", "")):
            return settings | pad_settings(statistics.pad_points(study, self.dataset))
        places = ((label, data[f"efcm-place-{index}"]) for index, label in enumerate(self.unplaced))
        own = [f"{label}: {place}" for label, place in places if place]
        return settings | {"pad_points": "; ".join(filter(None, [settings["pad_points"], *own]))}


class SuiteForm(forms.Form):
    seeds = forms.IntegerField(min_value=1, max_value=planning.MOST_SEEDS)
    with_speakers = forms.BooleanField(label="Also with speakers held out", required=False)
    with_additions = forms.BooleanField(
        label="With our additions",
        required=False,
        help_text="Augmentation, schedules and the like, which the papers lack.",
    )

    DEFAULTS = {"seeds": suites.Choice.seeds, "with_additions": True}
