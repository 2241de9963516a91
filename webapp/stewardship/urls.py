from django.urls import path

from webapp.stewardship import views

urlpatterns = [
    path("", views.home, name="home"),
    path("corpora/<int:pk>/remove-clips/", views.remove_clips, name="remove_clips"),
    path("studies/<int:pk>/export/<slug:format>/", views.export_votes, name="export_votes"),
    path("datasets/<int:pk>/export/<slug:format>/", views.export_dataset, name="export_dataset"),
    path("exports/<int:pk>/", views.export, name="export"),
    path("exports/<int:pk>/file/", views.export_file, name="export_file"),
]
