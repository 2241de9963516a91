import os
from typing import Any

from a2wsgi import WSGIMiddleware
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.utils.module_loading import import_string

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")

# Pages run on a pool of threads. Django's own ASGI handler starts a thread, and with it a database
# connection, for every request, and holds each file that it serves in memory.
django = get_wsgi_application()
pages = WSGIMiddleware(django, workers=settings.PAGE_THREADS)  # type: ignore[arg-type]
# A download's blocks are a megabyte each, so only one waits to be sent.
transfers = WSGIMiddleware(django, settings.TRANSFER_THREADS, send_queue_size=1)  # type: ignore[arg-type]
sockets = CookieMiddleware(URLRouter(import_string("webapp.live.urls.socket_patterns")))


async def http(scope: Any, receive: Any, send: Any) -> None:
    """A large file holds its thread for as long as its client takes, so it has a pool apart."""
    length = dict(scope["headers"]).get(b"content-length", b"")
    is_download = (
        scope["path"].endswith(("/file/", "/model/")) or scope["query_string"] == b"download"
    )
    is_upload = len(length) > 6  # digits, so a megabyte or more
    await (transfers if is_download or is_upload else pages)(scope, receive, send)


application = ProtocolTypeRouter({"http": http, "websocket": sockets})
