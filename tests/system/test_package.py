"""The wheel, and an install from git, each in an environment that cannot see the checkout."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from tests.site import Site, wait_for

pytestmark = pytest.mark.full
ROOT = Path(__file__).parents[2]


def from_a_wheel(folder):
    subprocess.check_output([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT])
    return next(folder.glob("*.whl"))


def from_git(folder):
    """Of the files as they are now, which need not be committed."""
    git = ["git", f"--git-dir={folder}/source.git", "-c", "user.name=t", "-c", "user.email=t@t"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=All"]):
        subprocess.check_call([*git, f"--work-tree={ROOT}", *step], cwd=ROOT)
    return f"git+file://{folder}/source.git"


@pytest.mark.parametrize("make", [from_a_wheel, from_git])
def test_an_installed_copy_serves_its_pages_trains_and_animates(
    tmp_path, corpus_folder, make, monkeypatch
):
    package, python = make(tmp_path), tmp_path / "env/bin/python"
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"])
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--quiet",
        "--no-compile",
    ]
    subprocess.check_call([*install, "--constraint", ROOT / "constraints.txt", package])
    site = Site(tmp_path / "home")
    site.program = [python.with_name("undertone")]
    site.environment.pop("PYTHONDONTWRITEBYTECODE", None)
    assert site.python("import ml; print(json.dumps(ml.__file__))").startswith(str(tmp_path))

    with site.start("--import", corpus_folder):
        assets = [
            path
            for page in (site.link, f"{site.url}/api/")
            for path in re.findall(r'"(/static/[^"]+)"', requests.get(page).text)
        ]
        assets += ["/static/js/live/page.js", "/static/vendor/face_mesh/face_mesh.binarypb"]
        assert len(assets) > 8
        assert all(requests.get(site.url + path).ok for path in assets)
        api = site.api()
        wait_for(lambda: api("get", "clips/").json()["count"] == 36)
        api("post", "datasets/", json={"corpus": 1, "rule": {"name": "intended"}})
        api(
            "post",
            "runs/",
            json={"dataset": 1, "method": "encoder", "options": {"preset": "quick"}},
        )
        wait_for(lambda: api("get", "runs/1/").json()["state"] in ("done", "failed"), 180)
        assert api("get", "runs/1/results/").json()["uar"] > 0.75
    found = site.json("animate", 1, corpus_folder / "03a01Wa.wav", "--out", tmp_path / "face.fap")
    assert [each["label"] for each in found["utterances"]] == ["anger"]
