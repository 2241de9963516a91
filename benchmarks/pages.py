"""The researcher's pages on EMO-DB, then on 50,000 clips with 500,000 simulated votes."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.corpora import corpus_folder
from benchmarks.serving import Visitor, simulate, site
from benchmarks.timing import median_seconds, seconds, undertone


def time_pages(owner: Visitor, number: int) -> None:
    """The study and the dataset that this makes both have that number."""
    rule = "intended" if number == 1 else "majority"
    actions = {
        "Freeze": partial(owner.post, "/corpora/1/datasets/", data={"rule": rule}),
        "Exclude a listener": partial(
            owner.post, "/participants/1/exclude/", data={"excluded": "yes"}
        ),
    }
    for name, action in list(actions.items())[:number]:
        print(f"{name:32} {1000 * seconds(action):7.0f} ms", flush=True)
    paths = ["/", "/corpora/1/", "/corpora/1/?q=a01&label=anger", "/corpora/1/studies/"]
    paths += [f"/studies/{number}/{rest}" for rest in ("", "agreement/", "export/csv/")]
    paths += ["/corpora/1/datasets/", *(f"/datasets/{number}/{rest}" for rest in ("", "train/"))]
    for path in paths:
        (taken,) = median_seconds(partial(owner.session.get, owner.url + path), rounds=1)
        print(f"{path:32} {1000 * taken:7.0f} ms", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        undertone(Path(home), "import_corpus", corpus_folder("emodb"), "--name", "emodb")
        with site(home) as url:
            link = simulate(home, "setup")
            owner = Visitor(url, link, username="owner", password="benchmark-1")
            for number, size in enumerate(("small", "large"), start=1):
                simulate(home, size)
                print(size)
                time_pages(owner, number)


if __name__ == "__main__":
    main()
