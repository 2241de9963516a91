from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from ml.errors import InputError

# Styles may be inline, because bars and wavesurfer set them so. Scripts may not.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "media-src 'self' blob:; connect-src 'self' blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


class GuardMiddleware:
    """Refuses oversized requests unread, shows an InputError as its sentence, and sets the CSP."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or "0"
        if not length.isdecimal() or int(length) > settings.MAX_UPLOAD_BYTES:
            limit = settings.MAX_UPLOAD_BYTES >> 30
            return _refuse(request, f"That is over the limit of {limit} GiB for one upload.", 413)
        if "%00" in request.META.get("QUERY_STRING", ""):
            return _refuse(request, "The address holds a null character.", 400)
        response = self.get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _refuse(request, str(error), 400) if isinstance(error, InputError) else None


def _refuse(request: HttpRequest, sentence: str, status: int) -> HttpResponse:
    if "text/html" in request.headers.get("Accept", ""):
        return render(request, "refused.html", {"sentence": sentence}, status=status)
    return JsonResponse({"error": sentence}, status=status)
