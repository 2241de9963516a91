from django.urls import path, re_path

from webapp.live import views
from webapp.live.consumer import LiveConsumer, NoSuchSocket

urlpatterns = [
    path("live/", views.live, name="live"),
    path("live/animate/", views.animate, name="animate"),
    path("live/finder/", views.face_finder, name="face_finder"),
    path("corpora/<int:pk>/poses/", views.poses, name="poses"),
]
socket_patterns = [
    path("live/stream/", LiveConsumer.as_asgi(), name="live_stream"),
    re_path("", NoSuchSocket.as_asgi()),
]
