from django.contrib import messages
from django.core.files.storage import default_storage
from django.db.models import Count
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from ml.corpora.downloads import DOWNLOADS
from webapp.accounts.models import SignedInRequest
from webapp.common.http import download
from webapp.corpora.access import corpus_or_404, visible_or_404
from webapp.corpora.models import Corpus, Import
from webapp.corpora.views.clips import back_to_search, chosen_clips
from webapp.jobs.models import UNFINISHED, State
from webapp.listening import voting
from webapp.listening.models import Dataset, Study
from webapp.stewardship import dataset_exports, removal, vote_exports
from webapp.stewardship.models import Export


def home(request: SignedInRequest) -> HttpResponse:
    corpora = Corpus.objects.visible_to(request.user)
    arriving = Import.objects.filter(corpus__in=corpora, job__state__in=UNFINISHED)
    context = {
        "corpora": corpora.annotate(size=Count("clips")).order_by("name"),
        "imports": arriving.select_related("job", "corpus"),
        "seats": voting.seats_of(request.user).order_by("-pk"),
        "downloads": DOWNLOADS,
    }
    return render(request, "home.html", context)


@require_POST
def remove_clips(request: SignedInRequest, pk: int) -> HttpResponse:
    corpus = corpus_or_404(request, pk)
    chosen = chosen_clips(request, corpus)
    asked, removed = chosen.count(), removal.remove_unused(corpus, chosen)
    messages.info(request, f"Removed {removed:,} clips." if asked else "Tick some clips first.")
    if kept := asked - removed:
        messages.warning(request, f"{kept:,} stay, since listeners or a dataset have had them.")
    return back_to_search(request, corpus)


def export_votes(request: SignedInRequest, pk: int, format: str) -> HttpResponse:
    study = visible_or_404(request, Study, pk)
    if format not in vote_exports.FORMATS:
        raise Http404
    content, suffix = (
        vote_exports.export_votes(study.corpus, [study], format),
        vote_exports.FORMATS[format][1],
    )
    return download(
        content, f"{slugify(study.corpus.name)}-votes.{suffix}", "text/plain; charset=utf-8"
    )


def _stem(dataset: Dataset) -> str:
    return slugify(f"{dataset.corpus} {dataset}", allow_unicode=True)


def export_dataset(request: SignedInRequest, pk: int, format: str) -> HttpResponse:
    dataset = visible_or_404(request, Dataset, pk)
    if format == "labels":
        return download(
            dataset_exports.labels_csv(dataset), f"{_stem(dataset)}.csv", "text/csv; charset=utf-8"
        )
    if format == "card":
        return download(
            dataset_exports.data_card(dataset),
            f"{_stem(dataset)}.md",
            "text/markdown; charset=utf-8",
        )
    if format not in dataset_exports.FORMATS or request.method != "POST":
        raise Http404
    return redirect("export", dataset_exports.start_export(dataset, format).pk)


def export(request: SignedInRequest, pk: int) -> HttpResponse:
    export = visible_or_404(request, Export, pk, "dataset__corpus")
    return render(
        request,
        "stewardship/export.html",
        {"corpus": export.dataset.corpus, "export": export, "job": export.job},
    )


def export_file(request: SignedInRequest, pk: int) -> FileResponse:
    export = visible_or_404(
        request, Export.objects.filter(job__state=State.DONE), pk, "dataset__corpus"
    )
    name = f"{_stem(export.dataset)}-{export.format}.zip"
    response = FileResponse(
        default_storage.open(export.stored_as), as_attachment=True, filename=name
    )
    response.block_size = 1 << 20
    return response
