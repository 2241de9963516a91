import gc
import os

from a2wsgi import WSGIMiddleware
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.wsgi import get_wsgi_application
from django.utils.module_loading import import_string

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
gc.set_threshold(100_000)  # or counting 500,000 votes spends a third of its time seeking cycles

# Pages run on a pool of threads. Django's own ASGI handler starts a thread, and with it a database
# connection, for every request, and holds each file that it serves in memory.
pages = WSGIMiddleware(get_wsgi_application(), workers=16)  # type: ignore[arg-type]
sockets = CookieMiddleware(URLRouter(import_string("webapp.live.urls.socket_patterns")))
application = ProtocolTypeRouter({"http": pages, "websocket": sockets})
