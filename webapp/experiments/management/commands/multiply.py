from webapp.experiments.management.commands import ensemble
from webapp.experiments.models import PRODUCT


class Command(ensemble.Command):
    help = "Make a run from the product of several runs' held-out probabilities."
    how = PRODUCT
