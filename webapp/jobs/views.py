from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse

from webapp.jobs.models import Worker


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    try:
        return JsonResponse({"status": "ok", "workers": Worker.objects.alive().count()})
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)
