from django.urls import path

from webapp.experiments.views import runs, suites

urlpatterns = [
    path("corpora/<int:pk>/runs/", runs.run_list, name="runs"),
    path("corpora/<int:pk>/runs/first/", runs.first_run, name="first_run"),
    path("datasets/<int:pk>/train/", runs.launch, name="launch"),
    path("datasets/<int:pk>/repeat/", runs.repeat, name="repeat"),
    path("runs/<int:pk>/", runs.run, name="run"),
    path("runs/<int:pk>/cell/", runs.cell, name="cell"),
    path("runs/<int:pk>/act/", runs.act, name="run_action"),
    path("runs/<int:pk>/predict/", runs.predict, name="predict"),
    path("datasets/<int:pk>/reproduce/", suites.reproduce, name="reproduce"),
    path("datasets/<int:pk>/reproduce/offers/", suites.offers, name="offers"),
    path("reproductions/<int:pk>/", suites.suite, name="suite"),
]
