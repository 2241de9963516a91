from django import forms

from ml.audio import MAX_CLIP_SECONDS
from ml.emotions import MAX_LABEL_LENGTH, canonical_label
from webapp.corpora.models import Clip, Corpus

SEXES = [("", "Unknown"), ("female", "Female"), ("male", "Male")]


class CorpusForm(forms.ModelForm):
    class Meta:
        model = Corpus
        fields = ["name", "credit", "licence"]
        help_texts = {"credit": "Who made the recordings. It goes into every export's data card."}


class ClipForm(forms.ModelForm):
    sex = forms.ChoiceField(choices=SEXES, required=False)

    class Meta:
        model = Clip
        fields = ["label", "speaker", "sex", "text"]
        labels = {"label": "Intended label"}
        widgets = {"text": forms.TextInput()}

    def clean_label(self) -> str:
        return canonical_label(self.cleaned_data["label"])


class BulkEditForm(forms.Form):
    field = forms.ChoiceField(choices=[(name, name) for name in ClipForm.Meta.fields])
    value = forms.CharField(required=False, max_length=200)

    def clean_value(self) -> str:
        field, value = self.cleaned_data.get("field"), self.cleaned_data["value"]
        if field == "sex" and value.lower() not in dict(SEXES):
            raise forms.ValidationError("The sex is female, male or empty.")
        if field == "label" and len(value) > MAX_LABEL_LENGTH:
            raise forms.ValidationError(f"A label has {MAX_LABEL_LENGTH} characters at most.")
        return {"label": canonical_label, "sex": str.lower}.get(field or "", str)(value)


class RecordingForm(forms.Form):
    file = forms.FileField(label="Recording", help_text="Audio or video, up to four hours.")
    longest_clip = forms.FloatField(
        label="Longest clip, in seconds", initial=7, min_value=1, max_value=MAX_CLIP_SECONDS
    )
