from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from ml.errors import InputError
from ml.papers import PAPERS
from webapp.accounts.models import SignedInRequest
from webapp.common.budget import expect
from webapp.common.forms import errors_on
from webapp.corpora.access import visible_or_404
from webapp.experiments import progress, suites
from webapp.experiments.forms import SuiteForm
from webapp.experiments.models import Suite
from webapp.jobs import services as jobs
from webapp.jobs.models import Queue
from webapp.listening.models import Dataset


def reproduce(request: SignedInRequest, pk: int) -> HttpResponse:
    dataset = visible_or_404(request, Dataset, pk)
    form = SuiteForm(request.POST or SuiteForm.DEFAULTS)
    if request.method == "POST" and form.is_valid():
        with errors_on(form):
            choice = suites.Choice(dataset, request.POST.get("paper", ""), **form.cleaned_data)
            return redirect("suite", suites.queue(choice).pk)
    context = {"corpus": dataset.corpus, "dataset": dataset, "form": form}
    return render(request, "experiments/reproduce.html", context)


def offers(request: SignedInRequest, pk: int) -> HttpResponse:
    """How long each paper would take, or why the dataset does not suit it."""
    dataset = visible_or_404(request, Dataset, pk)
    form = SuiteForm(request.GET or SuiteForm.DEFAULTS)
    expect("Working out the times", writes=2 * dataset.size)
    found: list[dict[str, Any]] = []
    slots = max(jobs.slots(Queue.CPU), 1)
    for name, paper in PAPERS.items() if form.is_valid() else ():
        try:
            seconds = suites.estimate(suites.Choice(dataset, name, **form.cleaned_data)) / slots
            found.append({"paper": paper, "seconds": seconds})
        except InputError as error:
            found.append({"paper": paper, "error": error})
    return render(request, "experiments/_offers.html", {"form": form, "offers": found})


def suite(request: SignedInRequest, pk: int) -> HttpResponse:
    suite = visible_or_404(request, Suite, pk, "dataset__corpus")
    if request.method == "POST":
        act = jobs.retry if request.POST.get("action") == "resume" else jobs.cancel
        act(suites.jobs_of(suite))
        return redirect("suite", pk)
    runs = list(suite.runs.order_by("pk"))
    context = progress.display(progress.overall(progress.progress_of(runs))) | {
        "corpus": suite.dataset.corpus,
        "suite": suite,
        "rows": suites.table(suite),
        "first": runs[0],
    }
    return render(request, "experiments/suite.html", context)
