import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests import synth

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow system tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if "full" in item.keywords])
        items[:] = [item for item in items if "full" not in item.keywords]


@pytest.fixture(scope="session")
def data():
    """Other people's corpora, which are never part of the project."""
    folder = Path(os.environ.get("UNDERTONE_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "corpora").is_dir():
        pytest.skip("set UNDERTONE_TEST_DATA to a folder with the public corpora")
    return folder


@pytest.fixture(scope="session")
def corpus_files():
    """36 clips: three emotions, four speakers, three texts."""
    return synth.corpus_files()


@pytest.fixture(scope="session")
def corpus_folder(corpus_files, tmp_path_factory):
    return synth.write_files(tmp_path_factory.mktemp("voices"), corpus_files)
