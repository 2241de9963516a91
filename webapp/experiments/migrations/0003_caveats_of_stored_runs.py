import hashlib
from typing import Any

from django.db import migrations


def fill_caveats(apps: Any, schema_editor: Any) -> None:
    """Products come after their factors, so one pass in order is enough."""
    for run in apps.get_model("experiments", "Run").objects.order_by("pk"):
        caveats = []
        if (background := run.settings.get("test_background", "none")) != "none":
            caveats.append(f"tested in {background} at {run.settings['test_snr']:g} dB")
        if folds := run.protocol == "file" and list(run.folds.values_list("test_rows", flat=True)):
            digest = hashlib.sha256(repr(sorted(map(sorted, folds))).encode()).hexdigest()
            caveats.append(f"split {digest[:6]}")
        of_factors = [factor.caveats for factor in run.factors.all()]
        caveats += dict.fromkeys(caveat for own in of_factors for caveat in own)
        if run.protocol == "mixed" or any(own != caveats for own in of_factors):
            caveats.append("mixed conditions")
        run.caveats = caveats
        run.save(update_fields=["caveats"])


class Migration(migrations.Migration):
    dependencies = [("experiments", "0002_review_desk")]
    operations = [migrations.RunPython(fill_caveats, migrations.RunPython.noop)]
