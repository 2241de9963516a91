from collections import defaultdict
from typing import Any

from django.db import migrations


def add_intended_shares(apps: Any, schema_editor: Any) -> None:
    for dataset in apps.get_model("listening", "Dataset").objects.all():
        rows = dataset.rows.filter(before_review="").exclude(intended="")
        shares_of = defaultdict(list)
        for intended, shares in rows.order_by("pk").values_list("intended", "shares"):
            if shares:
                shares_of[intended].append(shares.get(intended, 0))
        sums = {label: (len(shares), sum(shares)) for label, shares in shares_of.items()}
        dataset.facts["intended_shares"] = sums
        dataset.save(update_fields=["facts"])


class Migration(migrations.Migration):
    dependencies = [("listening", "0003_lab")]
    operations = [migrations.RunPython(add_intended_shares, migrations.RunPython.noop)]
