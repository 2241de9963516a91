from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from webapp.accounts.models import SignedInRequest
from webapp.jobs import errands, services
from webapp.jobs.models import Job, State, Worker


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    try:
        return JsonResponse({"status": "ok", "workers": Worker.objects.alive().count()})
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)


@never_cache
def errand(request: SignedInRequest, pk: int) -> HttpResponseBase:
    """Its progress, and then its answer."""
    job = get_object_or_404(errands.of_user(request.user), pk=pk)
    if job.is_active:
        return errand_state(request, job)
    if "HX-Request" in request.headers and not job.arguments["is_fragment"]:
        return HttpResponseClientRefresh()
    # A download leaves the page as it is, which should then not be a progress bar.
    if errands.trouble(job) or (errands.is_download(job) and "download" not in request.GET):
        return errand_state(request, job)
    return errands.deliver(job, request)


def errand_state(request: HttpRequest, job: Job) -> HttpResponse:
    spent = (timezone.now() - job.started).total_seconds() if job.started else 0
    left = max(job.arguments["seconds"] - spent, 0)
    context = {
        "job": job,
        "seconds_left": left,
        "share": spent / (spent + left) if left else None,  # past the estimate, nobody knows
        "has_no_worker": job.state == State.QUEUED and not services.slots(job.queue),
        "trouble": not job.is_active and errands.trouble(job),
    }
    is_part = "HX-Request" in request.headers
    return render(request, "jobs/_errand.html" if is_part else "jobs/errand.html", context)
