from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify

from webapp.accounts.models import SignedInRequest
from webapp.common.http import download, large_download
from webapp.corpora.access import visible_or_404
from webapp.jobs.models import State
from webapp.listening.models import Dataset, Study
from webapp.stewardship import dataset_exports, vote_exports
from webapp.stewardship.models import Export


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
    return large_download(default_storage.open(export.stored_as), name)
