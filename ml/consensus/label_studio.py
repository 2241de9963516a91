"""Label Studio's JSON, in and out."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ml.consensus.votes import Ballot, canonical_answer
from ml.errors import InputError
from ml.tables import LABEL_HEADINGS, MAX_TABLE_BYTES

FLAGS = ("natural", "gives_away", "blind")
UPLOAD = re.compile(r"^/?data/upload/\d+/[0-9a-f]{8}-")


def looks_like_json(content: bytes) -> bool:
    start = content[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return bool(re.match(rb"\{|\[\s*[{\]]", start))


def read(content: bytes) -> Iterator[tuple[str, Ballot | str]]:
    """For each annotation, its clip's name and a ballot, or what is wrong, or "" for a skip."""
    if len(content) > MAX_TABLE_BYTES:
        raise InputError(f"The file is over the limit of {MAX_TABLE_BYTES >> 20} MiB.")
    try:
        tasks = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The file is not valid JSON: {error}.") from error
    try:
        for task in tasks if isinstance(tasks, list) else [tasks]:
            clip = _clip_name(task["data"])
            for annotation in sorted(task["annotations"], key=lambda a: a.get("updated_at") or ""):
                yield clip, "" if annotation.get("was_cancelled") else _ballot(annotation)
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, StopIteration) as error:
        raise InputError(
            "This is not Label Studio's full JSON export: tasks with “data” and “annotations”."
        ) from error


def _clip_name(data: dict[str, Any]) -> str:
    address = data.get("audio") or next(value for value in data.values() if isinstance(value, str))
    if not address.startswith("/") and "://" not in address:
        return address
    parts = urlsplit(address)
    local_file = parse_qs(parts.query).get("d", [""])[0]
    return local_file or UPLOAD.sub("", unquote(parts.path))


def _ballot(annotation: dict[str, Any]) -> Ballot | str:
    choices, ratings = {}, {}
    for result in annotation["result"]:
        name, value = result["from_name"].lower()[:60], result["value"]
        if "choices" in value:
            choices[name] = value["choices"]
        elif (number := value.get("rating", value.get("number"))) is not None:
            ratings[name] = float(number)
    natural, gives_away, blind = (choices.pop(flag, None) for flag in FLAGS)
    picked = next((choices[name] for name in LABEL_HEADINGS if name in choices), None)
    if picked is None and len(choices) > 1:
        return f"Several questions could be the emotion: {', '.join(choices)}."
    picked = picked or next(iter(choices.values()), [])
    if len(picked) > 1:
        return "A vote names one label, and this has several."
    if not (picked or ratings) or not all(map(math.isfinite, ratings.values())):
        return "The annotation has no label and no usable rating."
    who = annotation.get("completed_by")
    who = who.get("email") or who.get("id") if isinstance(who, dict) else who
    return Ballot(
        "" if who is None else str(who).removesuffix(".0")[:150],
        canonical_answer(picked[0]) if picked else "",
        None if natural is None else natural[0].lower() in ("yes", "natural"),
        gives_away == ["yes"],
        ratings,
        blind != ["no"],
    )


def write(clips: Iterable[tuple[str, Sequence[Ballot]]]) -> str:
    """A task for each (clip name, ballots). Listeners become numbers."""
    numbers: dict[str, int] = {}

    def annotation(ballot: Ballot) -> dict[str, Any]:
        answers: dict[str, dict[str, Any]] = {}
        if ballot.label:
            answers["emotion"] = {"choices": [ballot.label]}
        if ballot.natural is not None:
            answers["natural"] = {"choices": ["yes" if ballot.natural else "no"]}
        if ballot.gives_away:
            answers["gives_away"] = {"choices": ["yes"]}
        if not ballot.blind:
            answers["blind"] = {"choices": ["no"]}
        answers |= {name: {"number": value} for name, value in ballot.ratings.items()}
        results = [
            {"from_name": name, "to_name": "audio", "type": next(iter(value)), "value": value}
            for name, value in answers.items()
        ]
        who = numbers.setdefault(ballot.listener, len(numbers) + 1) if ballot.listener else None
        return {"result": results, "was_cancelled": False} | ({"completed_by": who} if who else {})

    tasks = [
        {"id": number, "data": {"audio": name}, "annotations": list(map(annotation, ballots))}
        for number, (name, ballots) in enumerate(clips, start=1)
    ]
    return json.dumps(tasks, ensure_ascii=False)
