"""An errand is a request that a worker answers, because it is too long for the web process.

The job's arguments hold the request. The worker makes it again, as the same user, and stores the
answer for an hour.
"""

import time
import uuid
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.core.exceptions import PermissionDenied
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.handlers.exception import response_for_exception
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http import (
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseRedirect,
    QueryDict,
    StreamingHttpResponse,
)
from django.template.response import SimpleTemplateResponse
from django.urls import resolve

from ml.errors import InputError
from webapp.accounts.models import User
from webapp.common.budget import OverBudgetError
from webapp.common.storage import chunks_of, fetch, store
from webapp.jobs import running, services
from webapp.jobs.models import Job, Queue, State

KEPT = timedelta(hours=1)
PATIENCE = 5.0  # seconds that a waiting client gives the workers to begin
LARGEST_IN_MEMORY = 1 << 20  # bytes of an answer
HEADERS = ("Accept", "Accept-Encoding")  # never a cookie or a token, which are not to be stored


def _errands() -> QuerySet[Job]:
    return Job.objects.filter(handler=services.name_of(answer))


def of_user(user: User) -> QuerySet[Job]:
    return _errands().filter(arguments__user_id=user.pk)


def hand_over(request: HttpRequest, work: OverBudgetError) -> Job:
    stem = f"errands/{uuid.uuid4().hex}"
    asked: dict[str, Any] = {
        "method": request.method,
        "path": request.get_full_path(),
        "headers": {name: request.headers.get(name, "") for name in HEADERS},
        "csrf": request.META.get("CSRF_COOKIE"),  # for any form in the answer
        # Encoded, since PostgreSQL's JSON cannot hold every character.
        "form": request.POST.urlencode(),
        "files": [
            (field, file.name, default_storage.save(f"{stem}-{number}", file))
            for number, (field, (*_, file)) in enumerate(request.FILES.lists())
        ],
        "json": quote(request.body) if request.content_type == "application/json" else "",
        "type": request.META.get("CONTENT_TYPE", ""),
    }
    job = services.new_job(
        answer,
        queue=Queue.SHORT,
        user_id=request.user.pk,
        asked=asked,
        stored_as=stem,
        title=work.title,
        seconds=work.seconds,
        is_fragment="HX-Request" in request.headers,
    )
    services.wake([job])
    return job


def answer(
    claim: running.Claim, *, user_id: int, asked: dict[str, Any], stored_as: str, **_: Any
) -> None:
    if claim.job.attempt > 1 and asked["method"] != "GET":
        raise InputError(
            "A worker stopped half-way. See whether it was done, and if not, ask again."
        )
    request = _rebuilt(asked, User.objects.get(pk=user_id))
    try:
        response = _respond(request)
    except InputError as error:
        claim.detail = {"refusal": str(error)}
    else:
        store(stored_as, response.content)
        claim.detail = {
            "size": len(response.content),
            "status": response.status_code,
            "headers": dict(response.headers),
            "messages": [(each.level, each.message) for each in messages.get_messages(request)],
        }
    with claim.finishing():
        pass


def _rebuilt(asked: dict[str, Any], user: User) -> HttpRequest:
    from django.test import RequestFactory  # which the web process has no use for

    factory = RequestFactory(headers=asked["headers"])
    if asked["method"] == "POST" and not asked["json"]:
        files = {field: ContentFile(fetch(stored), name) for field, name, stored in asked["files"]}
        request = factory.post(asked["path"], dict(QueryDict(asked["form"]).lists()) | files)
    else:
        request = factory.generic(
            asked["method"], asked["path"], unquote_to_bytes(asked["json"]), asked["type"]
        )
    if asked["csrf"]:
        request.META["CSRF_COOKIE"] = asked["csrf"]
    # What the middleware would add. It has checked this request once already.
    vars(request).update(
        user=user, is_errand=True, _dont_enforce_csrf_checks=True, _messages=CookieStorage(request)
    )
    return request


def _respond(request: HttpRequest) -> HttpResponse:
    view, arguments, keywords = resolve(request.path_info)
    try:
        response = view(request, *arguments, **keywords)
    except (Http404, PermissionDenied) as error:
        return response_for_exception(request, error)
    return response.render() if isinstance(response, SimpleTemplateResponse) else response


def wait_for(job: Job) -> None:
    """For a client that cannot be shown a progress bar. If no worker comes, do it here."""
    deadline = time.monotonic() + (PATIENCE if services.slots(Queue.SHORT) else 0)
    while job.is_active:
        services.recover_quiet_jobs()
        if time.monotonic() < deadline or not running.run_next(Job.objects.filter(pk=job.pk)):
            time.sleep(0.03)
        job.refresh_from_db()


def trouble(job: Job) -> str:
    """Why an errand that is over has no answer, or ""."""
    return job.detail.get("refusal", "") if job.state == State.DONE else job.error or "Cancelled."


def is_download(job: Job) -> bool:
    return "Content-Disposition" in job.detail.get("headers", {})


def deliver(job: Job, request: HttpRequest, *, once: bool = False) -> HttpResponseBase:
    def content() -> Iterator[bytes]:
        yield from chunks_of(job.arguments["stored_as"])
        if once:
            _discard(job)

    for level, text in job.detail["messages"]:
        messages.add_message(request, level, text)
    if target := job.detail["headers"].get("Location"):
        return HttpResponseRedirect(target, content=content())
    kind = StreamingHttpResponse if job.detail["size"] > LARGEST_IN_MEMORY else HttpResponse
    return kind(content(), status=job.detail["status"], headers=job.detail["headers"])


def discard_old() -> None:
    """Each supervisor calls it as it sweeps."""
    for job in _errands().filter(finished__lt=Now() - KEPT):
        _discard(job)


def _discard(job: Job) -> None:
    uploads = [stored for *_, stored in job.arguments["asked"]["files"]]
    for name in (job.arguments["stored_as"], *uploads):
        default_storage.delete(name)
    job.delete()
