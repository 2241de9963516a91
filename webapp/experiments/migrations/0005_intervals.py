from typing import Any

import numpy as np
from django.db import migrations, models

from ml.evaluation.metrics import intervals


def fill_intervals(apps: Any, schema_editor: Any) -> None:
    for run in apps.get_model("experiments", "Run").objects.exclude(uar=None):
        rows = run.predictions.values_list("row__label", "label", "row__speaker")
        truth, predicted, speakers = zip(*rows, strict=True)
        true, named = (np.array([run.labels.index(x) for x in each]) for each in (truth, predicted))
        run.intervals = vars(intervals(true, named, np.array(speakers, str)))
        run.save(update_fields=["intervals"])


class Migration(migrations.Migration):
    dependencies = [("experiments", "0004_lab")]
    operations = [
        migrations.AddField("run", "intervals", models.JSONField(null=True)),
        migrations.RunPython(fill_intervals, migrations.RunPython.noop),
    ]
