from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from ml.errors import InputError
from ml.papers import PAPERS
from webapp.accounts.models import SignedInRequest
from webapp.common.forms import errors_on
from webapp.corpora.access import visible_or_404
from webapp.experiments import launching, progress, suites
from webapp.experiments.forms import SuiteForm
from webapp.experiments.models import Suite
from webapp.jobs import services as jobs
from webapp.jobs.models import Queue
from webapp.listening.models import Dataset


def reproduce(request: SignedInRequest, pk: int) -> HttpResponse:
    dataset = visible_or_404(request, Dataset, pk)
    form = SuiteForm(request.POST or request.GET or SuiteForm.DEFAULTS)
    offers: list[dict[str, Any]] = []
    if form.is_valid():
        choices = {name: suites.Choice(dataset, name, **form.cleaned_data) for name in PAPERS}
        if choice := choices.get(request.POST.get("paper", "")):
            with errors_on(form):
                suite = suites.launch(choice, queue=launching.choose_queue("auto"))
                jobs.wake(list(suites.jobs_of(suite)))
                return redirect("suite", suite.pk)
        slots = max(jobs.slots(Queue.CPU), 1)
        for name, choice in choices.items():
            try:
                offers.append({"paper": PAPERS[name], "seconds": suites.estimate(choice) / slots})
            except InputError as error:
                offers.append({"paper": PAPERS[name], "error": error})
    context = {"corpus": dataset.corpus, "dataset": dataset, "form": form, "offers": offers}
    return render(request, "experiments/reproduce.html", context)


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
