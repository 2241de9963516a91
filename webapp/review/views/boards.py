from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from webapp.accounts.models import SignedInRequest
from webapp.common.charts import difference_chart
from webapp.common.http import numbers_in, page_of
from webapp.corpora.access import visible_or_404
from webapp.experiments import results
from webapp.experiments.models import COMBINATIONS
from webapp.experiments.views.runs import run_or_404
from webapp.listening.models import Dataset
from webapp.review import comparing, leaderboard


def board(request: SignedInRequest, pk: int) -> HttpResponse:
    dataset = visible_or_404(request, Dataset, pk)
    context = {"corpus": dataset.corpus, "dataset": dataset}
    return render(
        request, "review/leaderboard.html", context | {"contests": leaderboard.contests(dataset)}
    )


@require_POST
def act(request: SignedInRequest, pk: int) -> HttpResponse:
    """On the runs that are ticked."""
    dataset, action = visible_or_404(request, Dataset, pk), request.POST.get("action", "")
    ticked = [numbers_in(each.split(",")) for each in request.POST.getlist("runs")]
    if len(ticked) != 2 and not (action in COMBINATIONS and ticked):
        messages.error(request, "Tick two rows first.")
        return redirect("leaderboard", pk)
    if action in COMBINATIONS:
        members = list(dataset.runs.filter(pk__in=[pk for seeds in ticked for pk in seeds]))
        return redirect("run", results.combine(members, action).pk)
    if not all(ticked):
        raise Http404
    return redirect("compare_runs", ticked[1][0], ticked[0][0])


def compare(request: SignedInRequest, pk: int, other_id: int) -> HttpResponse:
    first, second = run_or_404(request, pk), run_or_404(request, other_id)
    comparison = comparing.compare(first, second)
    if (shown := request.GET.get("show", "fixed")) not in ("fixed", "broken"):
        raise Http404
    page = page_of(request, getattr(comparison, shown), 10)
    changes = [each.tolist() for each in page]
    rows = first.dataset.rows.defer("cast").in_bulk([row for row, *_ in changes])
    context = {
        "corpus": first.dataset.corpus,
        "first": first,
        "second": second,
        "sides": list(zip((first, second), comparison.uars, strict=True)),
        "comparison": comparison,
        "chart": difference_chart(first.labels, comparison.confusion),
        "shown": shown,
        "page": page,
        "changes": [(rows[row], first.labels[a], first.labels[b]) for row, a, b in changes],
    }
    return render(request, "review/compare.html", context)
