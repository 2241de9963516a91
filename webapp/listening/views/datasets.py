from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from webapp.accounts.models import SignedInRequest
from webapp.common.forms import errors_on
from webapp.common.http import page_of, ranged_file
from webapp.corpora import audio_store
from webapp.corpora.access import corpus_or_404, visible_or_404
from webapp.corpora.labels import rare
from webapp.listening import datasets
from webapp.listening.forms import FreezeForm
from webapp.listening.models import Dataset, DatasetRow


def dataset_list(request: SignedInRequest, pk: int) -> HttpResponse:
    """The frozen datasets, and a form for the next."""
    corpus = corpus_or_404(request, pk)
    form = FreezeForm(corpus, (request.POST or request.GET).dict())
    if request.method == "POST" and form.is_valid():
        with errors_on(form):
            return redirect("dataset", datasets.freeze(form.recipe()).pk)
    context = {"corpus": corpus, "form": form, "datasets": corpus.datasets.reverse()}
    return render(request, "listening/datasets.html", context)


def preview(request: SignedInRequest, pk: int) -> HttpResponse:
    """What the form's rule keeps, and why the other clips fall out."""
    corpus = corpus_or_404(request, pk)
    form = FreezeForm(corpus, request.GET.dict())
    if not form.is_valid():
        return render(request, "listening/_preview.html", {"form": form})
    preview, reason = datasets.preview(form.recipe()), request.GET.get("reason")
    dropped = [
        (clip, decision.reason, tally)
        for clip, (decision, tally) in preview.outcomes.items()
        if not decision.label and reason in (None, decision.reason)
    ]
    page = page_of(request, dropped, 20)
    clips = corpus.clips.in_bulk([clip for clip, *_ in page])
    context = {
        "preview": preview,
        "rare": rare(preview.labels),
        "kept": sum(preview.labels.values()),
        "page": page,
        "dropped": [(clips[clip], why, tally.labels.most_common()) for clip, why, tally in page],
    }
    return render(request, "listening/_preview.html", context)


def dataset(request: SignedInRequest, pk: int) -> HttpResponse:
    dataset = visible_or_404(request, Dataset, pk)
    context = {
        "corpus": dataset.corpus,
        "dataset": dataset,
        "others": dataset.corpus.datasets.exclude(pk=pk).reverse(),
        "page": page_of(request, dataset.rows.order_by("pk").defer("cast")),
    }
    return render(request, "listening/dataset.html", context)


def row_audio(request: SignedInRequest, pk: int) -> HttpResponse:
    """A dataset's own reference to its audio, which outlives the clip."""
    row = visible_or_404(request, DatasetRow.objects.select_related("audio"), pk, "dataset__corpus")
    if not row.audio:
        raise Http404
    return ranged_file(request, audio_store.rendition(row.audio), "audio/wav")


def compare(request: SignedInRequest, pk: int) -> HttpResponse:
    second = visible_or_404(request, Dataset, pk)
    if not (number := request.GET.get("with", "")).isdecimal():
        raise Http404
    first = get_object_or_404(second.corpus.datasets, number=number)
    same, different = datasets.compare(first, second)
    context = {
        "corpus": second.corpus,
        "first": first,
        "second": second,
        "same": same,
        "relabelled": sum(bool(each.first and each.second) for each in different),
        "only_first": sum(not each.second for each in different),
        "only_second": sum(not each.first for each in different),
        "page": page_of(request, different),
    }
    return render(request, "listening/compare.html", context)
