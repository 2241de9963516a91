from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef
from django.utils.html import format_html_join

from ml.consensus.rules import RULES, Rule
from ml.consensus.votes import NON_LABELS, canonical_answer
from ml.emotions import parse_labels
from ml.errors import InputError
from webapp.corpora.models import Corpus
from webapp.listening import datasets
from webapp.listening.models import ModelLabel, Study, Vote
from webapp.listening.scales import parse_scales

MOST_LABELS = 30
RULE_TITLES = {
    "majority": "The majority",
    "intended": "The intended labels",
    "share": "A large share",
    "emodb": "EMO-DB’s test",
    "quality": "Good quality",
    "dawid-skene": "Weighted listeners",
}
RULE_HELP = format_html_join("", '<span data-shown-for="rule:{}">{}</span>', RULES.items())


def percent_field(label: str, help_text: str = "", *, low: float = 0, high: float = 100) -> Any:
    return PercentField(
        label=f"{label}, in per cent", help_text=help_text, min_value=low, max_value=high
    )


class PercentField(forms.FloatField):
    """Shown in per cent, and kept as a share."""

    def prepare_value(self, value: Any) -> Any:
        return f"{100 * value:g}" if isinstance(value, float | int) else value

    def clean(self, value: Any) -> float:
        return super().clean(value) / 100


class RuleForm(forms.Form):
    rule = forms.ChoiceField(
        choices=[(name, RULE_TITLES[name]) for name in RULES], help_text=RULE_HELP
    )
    share = percent_field("Share of the votes", low=1)
    natural = percent_field("Share who find it natural", "Applies where listeners were asked.")
    quality = forms.FloatField(label="Lowest mean quality")

    USED_BY = {"share": "share emodb", "natural": "share emodb", "quality": "quality"}

    @staticmethod
    def values_of(rule: Rule) -> dict[str, Any]:
        return asdict(rule) | {"rule": rule.name}

    def mark_fields(self) -> None:
        """Each threshold shows only beside the rules that use it."""
        for name, rules in self.USED_BY.items():
            self.fields[name].widget.attrs["data-shown-for"] = f"rule:{rules}"

    def chosen_rule(self) -> Rule:
        names = set(self.cleaned_data) & set(asdict(Rule()))
        return replace(Rule(self.cleaned_data["rule"]), **{n: self.cleaned_data[n] for n in names})


class FreezeForm(RuleForm):
    probability = percent_field("Lowest probability", high=99.9)
    min_votes = forms.IntegerField(label="Fewest votes on a clip", min_value=1)
    study = forms.TypedChoiceField(label="Votes from", coerce=int, empty_value=None, required=False)
    blind_only = forms.BooleanField(label="Leave out votes that were not blind", required=False)
    with_model_labels = forms.BooleanField(
        label="Fill in a model's labels",
        required=False,
        help_text="For clips that have no other. Runs train on them, and never test on them.",
    )

    VOTING_RULES = " ".join(name for name in RULES if name != "intended")
    USED_BY = RuleForm.USED_BY | {"probability": "dawid-skene"}
    USED_BY |= dict.fromkeys(["min_votes", "study", "blind_only"], VOTING_RULES)

    def __init__(self, corpus: Corpus, asked: dict[str, Any]) -> None:
        """Always bound: what is not `asked` comes from the chosen or the newest study."""
        self.corpus = corpus
        studies = {str(study.pk): study for study in corpus.studies.order_by("pk")}
        voted = corpus.studies.filter(Exists(Vote.objects.filter(study=OuterRef("pk"))))
        usual = studies.get(asked.get("study", "")) or voted.filter(reviews=None).last()
        defaults = {
            name: self.base_fields[name].prepare_value(value)
            for name, value in self.values_of(usual.rule if usual else Rule("intended")).items()
            if name in self.base_fields
        }
        super().__init__(defaults | {"study": usual.pk if usual else ""} | asked)
        choices = [("", "All studies"), *((pk, study.title) for pk, study in studies.items())]
        self.fields["study"].choices = choices  # type: ignore[attr-defined]
        self.mark_fields()
        if not ModelLabel.objects.filter(clip__corpus=corpus).exists():
            del self.fields["with_model_labels"]

    def recipe(self) -> datasets.Recipe:
        return datasets.Recipe(
            self.corpus,
            self.chosen_rule(),
            datasets.studies_of(self.corpus, self.cleaned_data["study"]),
            blind_only=self.cleaned_data["blind_only"],
            with_model_labels=self.cleaned_data.get("with_model_labels", False),
        )


class StudyForm(forms.ModelForm, RuleForm):
    labels = forms.CharField(
        required=False, help_text="Separated by commas. Leave empty to collect ratings only."
    )
    scales = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One on each line, as “arousal | Calm | Agitated | -4 to 4”. "
        "Scales with the same first word are averaged.",
    )
    votes_per_clip = forms.IntegerField(min_value=1, max_value=200)
    clips_per_listener = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=10**6,
        help_text="Then they get their completion code. Empty for no limit.",
    )
    longest_clip = forms.FloatField(
        label="Longest clip, in seconds",
        required=False,
        min_value=0.1,
        help_text="Longer clips are left out.",
    )
    gold_share = percent_field(
        "Gold clips", "Of what a listener hears, once you have chosen some.", high=40
    )
    repeat_share = percent_field(
        "Repeats", "Clips that a listener hears again, to measure consistency.", high=40
    )
    confidence = percent_field("Confidence", low=50, high=99.9)
    audit_share = percent_field(
        "Clips that always get every vote", "Agreement and the prior come from these.", low=5
    )

    SECTIONS = {
        "What listeners are asked": [
            *("title", "instructions", "labels", "offers_no_label"),
            *("asks_naturalness", "asks_giveaway", "scales", "consent"),
        ],
        "Who hears what": [
            "votes_per_clip",
            "clips_per_listener",
            "longest_clip",
            "gold_share",
            "repeat_share",
        ],
        "When a clip is decided": [
            "rule",
            "share",
            "natural",
            "quality",
            "stopping",
            "confidence",
            "audit_share",
        ],
    }

    class Meta:
        model = Study
        fields = [
            *("title", "instructions", "labels", "offers_no_label", "asks_naturalness"),
            *("asks_giveaway", "scales", "consent", "votes_per_clip", "clips_per_listener"),
            *(
                "longest_clip",
                "gold_share",
                "repeat_share",
                "stopping",
                "confidence",
                "audit_share",
            ),
        ]
        labels = {
            "offers_no_label": "Offer “none of these” and “not obvious”",
            "asks_naturalness": "Ask whether the clip sounds natural",
            "asks_giveaway": "Offer the flag “the words give it away”",
            "consent": "Consent page",
        }
        help_texts = {"title": "Listeners see it, so give nothing away."}
        widgets = {name: forms.Textarea({"rows": 4}) for name in ("instructions", "consent")}

    def __init__(self, data: Any, *, instance: Study) -> None:
        shown = {
            "labels": ", ".join(instance.labels),
            "scales": "\n".join(map(str, instance.rating_scales)),
        }
        super().__init__(data, instance=instance, initial=shown | self.values_of(instance.rule))
        self.mark_fields()
        self.fields["confidence"].widget.attrs["data-shown-for"] = "stopping:confident"
        self.fields["audit_share"].widget.attrs["data-shown-for"] = "stopping:certain confident"

    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in self.SECTIONS.items()]

    def clean_labels(self) -> list[str]:
        try:
            labels = parse_labels(self.cleaned_data["labels"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        if len(labels) > MOST_LABELS:
            raise forms.ValidationError(f"A study can have {MOST_LABELS} labels at most.")
        return [label for label in labels if canonical_answer(label) not in NON_LABELS]

    def clean_scales(self) -> list[dict[str, Any]]:
        try:
            return [vars(scale) for scale in parse_scales(self.cleaned_data["scales"])]
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def edited_study(self) -> Study:
        self.instance.rule_settings = asdict(self.chosen_rule())
        return self.instance


class ChecksForm(forms.Form):
    kind = forms.ChoiceField(
        label="Use as",
        choices=[
            ("practice", "Practice: heard first, with feedback on labels"),
            ("gold", "Gold: hidden among the others"),
        ],
    )
    clips = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="One on each line, as “name” or “name: answer”. "
        "The answer is otherwise the intended label.",
    )
    at_random = forms.IntegerField(
        label="Or this many at random", required=False, min_value=0, max_value=500
    )


class InvitationForm(forms.Form):
    days = forms.IntegerField(label="Valid for days", min_value=1, max_value=365, initial=14)
