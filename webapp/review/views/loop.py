from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from ml.errors import InputError
from webapp.accounts.models import SignedInRequest
from webapp.common.http import numbers_in, page_of
from webapp.corpora.access import corpus_or_404
from webapp.corpora.models import Corpus
from webapp.experiments.results import finished
from webapp.experiments.views.runs import cell_labels, run_or_404
from webapp.review import doubts, labelling


def doubt_list(request: SignedInRequest, pk: int) -> HttpResponse:
    run = run_or_404(request, pk)
    results = finished(run)
    page = page_of(request, doubts.order(results), 15)
    found = [doubts.doubt_at(results, position) for position in page]
    rows = run.dataset.rows.defer("cast").in_bulk([doubt.row for doubt in found])
    context = {
        "corpus": run.dataset.corpus,
        "run": run,
        "page": page,
        "doubts": [(rows[doubt.row], doubt) for doubt in found],
        "errors": int((results.truth != results.predicted).sum()),
        "reviews": run.dataset.reviews.order_by("-pk"),
    }
    return render(request, "review/doubts.html", context)


@require_POST
def send_back(request: SignedInRequest, pk: int) -> HttpResponse:
    run = run_or_404(request, pk)
    if "row" in request.POST:
        study = doubts.send_cell(run, *cell_labels(run, request.POST))
    elif counts := numbers_in(request.POST.getlist("count")):
        study = doubts.send_most_doubted(run, counts[0])
    else:
        raise InputError("Say how many clips to send.")
    return redirect("study", study.pk)


def label_corpus(request: SignedInRequest, pk: int) -> HttpResponse:
    run = run_or_404(request, pk)
    if request.method == "POST":
        if not (chosen := numbers_in(request.POST.getlist("corpus"))):
            raise InputError("Choose a corpus to label.")
        labelling.start(run, corpus_or_404(request, chosen[0]))
        return redirect("label_corpus", pk)
    others = Corpus.objects.visible_to(request.user).exclude(pk=run.dataset.corpus_id)
    done = run.labellings.filter(corpus__in=others).select_related("job", "corpus").order_by("-pk")
    context = {
        "corpus": run.dataset.corpus,
        "run": run,
        "others": others,
        "labellings": done,
        "is_active": any(each.job and each.job.is_active for each in done),
    }
    return render(request, "review/use.html", context)
