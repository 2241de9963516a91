from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from webapp.common import budget
from webapp.common.middleware import refuse, wants_page
from webapp.jobs import errands, views
from webapp.jobs.models import State


class ErrandMiddleware:
    """Holds each request to its budget, and hands one that would pass it to a worker."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with budget.applied():
            return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        if not isinstance(error, budget.OverBudgetError):
            return None
        job = errands.hand_over(request, error)
        if job.arguments["is_fragment"]:
            return views.errand_state(request, job)
        if wants_page(request) and not request.path.startswith("/api/"):
            return redirect("errand", job.pk)
        with budget.applied(False):
            errands.wait_for(job)
        if trouble := errands.trouble(job):
            return refuse(request, trouble, 400 if job.state == State.DONE else 500)
        return errands.deliver(job, request, once=True)
