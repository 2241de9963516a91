from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import render

from webapp.accounts.models import SignedInRequest
from webapp.common.http import download, large_download
from webapp.common.papers import CONTENT_TYPES, Table
from webapp.corpora.access import corpus_or_404, visible_or_404
from webapp.experiments import settings_files
from webapp.experiments.results import finished
from webapp.experiments.views.runs import run_or_404
from webapp.listening.models import Dataset
from webapp.review import labelling, model_files, tables

TITLES = {
    "confusion": "Confusion matrix, in clips",
    "confusion-percent": "Confusion matrix, in per cent",
    "labels": "Recall, precision and F1 by label",
    "speaker": "By speaker",
    "sex": "By sex",
    "text": "By text",
    "duration": "By duration",
    "reliability": "Reliability",
}


def _table(table: Table, name: str, format: str) -> HttpResponse:
    content = table.write(format)
    return download(content, f"{name}.{format}", f"{CONTENT_TYPES[format]}; charset=utf-8")


def take_away(request: SignedInRequest, pk: int) -> HttpResponse:
    run = run_or_404(request, pk)
    context = {"corpus": run.dataset.corpus, "run": run, "titles": TITLES}
    return render(request, "review/take_away.html", context)


def run_table(request: SignedInRequest, pk: int, name: str, format: str) -> HttpResponse:
    run = run_or_404(request, pk)
    if name not in tables.RUN_TABLES:
        raise Http404
    return _table(tables.RUN_TABLES[name](finished(run)), f"run-{pk}-{name}", format)


def board_table(request: SignedInRequest, pk: int, format: str) -> HttpResponse:
    dataset = visible_or_404(request, Dataset, pk)
    return _table(tables.of_leaderboard(dataset, format), f"leaderboard-{dataset.number}", format)


def comparison_table(request: SignedInRequest, pk: int, other_id: int, format: str) -> HttpResponse:
    table = tables.of_comparison(run_or_404(request, pk), run_or_404(request, other_id))
    return _table(table, f"run-{other_id}-against-{pk}", format)


def model_labels(request: SignedInRequest, pk: int) -> HttpResponse:
    content = labelling.as_csv(corpus_or_404(request, pk))
    return download(content, "model-labels.csv", "text/csv; charset=utf-8")


def settings_file(request: SignedInRequest, pk: int) -> HttpResponse:
    content = settings_files.write(run_or_404(request, pk))
    return download(content, f"run-{pk}.json", "application/json")


def model_card(request: SignedInRequest, pk: int) -> HttpResponse:
    content = model_files.card(run_or_404(request, pk))
    return download(content, f"run-{pk}-model-card.md", "text/markdown; charset=utf-8")


def model_file(request: SignedInRequest, pk: int) -> FileResponse:
    run = run_or_404(request, pk)
    return large_download(model_files.export(run), f"undertone-{run.method}-{pk}.zip")
