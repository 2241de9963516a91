from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ml.errors import InputError
from ml.machine import write_atomically
from webapp.common.commands import UndertoneCommand
from webapp.corpora import members
from webapp.listening import datasets
from webapp.stewardship import dataset_exports, vote_exports


class Command(UndertoneCommand):
    help = "Write out a corpus's votes (csv, label-studio) or a dataset (the other formats)."

    def add_arguments(self, parser: ArgumentParser) -> None:
        formats = [*vote_exports.FORMATS, "labels", *dataset_exports.FORMATS]
        parser.add_argument("corpus")
        parser.add_argument("--format", required=True, choices=formats)
        parser.add_argument(
            "--out", required=True, type=Path, help="a file; with audio, a folder or a .zip"
        )
        parser.add_argument("--study", type=int, metavar="ID", help="one study's votes, not all")
        parser.add_argument("--dataset", type=int, metavar="N", help="by default the newest")

    def run(self, **options: Any) -> dict[str, str]:
        corpus, out, format = (
            members.corpus_named(options["corpus"]),
            options["out"],
            options["format"],
        )
        if out.exists() and not (
            out.is_dir() and format in dataset_exports.FORMATS and not any(out.iterdir())
        ):
            raise InputError(f"{out} exists already. Choose another name, or remove it.")
        if format in vote_exports.FORMATS:
            studies = datasets.studies_of(corpus, options["study"])
            write_atomically(out, vote_exports.export_votes(corpus, studies, format).encode())
        elif format == "labels":
            write_atomically(
                out,
                dataset_exports.labels_csv(datasets.newest(corpus, options["dataset"])).encode(),
            )
        else:
            files = dataset_exports.package(datasets.newest(corpus, options["dataset"]), format)
            if out.suffix.lower() == ".zip":
                with out.open("xb") as target:
                    dataset_exports.write_zip(files, target)
            else:
                dataset_exports.write_folder(files, out)
        return {"out": str(out), "format": format}

    def describe(self, result: dict[str, str]) -> str:
        return f"Wrote {result['out']}."
