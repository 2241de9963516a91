"""What the names in well-known corpora say about their clips."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ml.emotions import MAX_LABEL_LENGTH, SYNONYMS, canonical_label


@dataclass(frozen=True)
class Metadata:
    """Each is "" where it is unknown."""

    label: str = ""
    speaker: str = ""
    sex: str = ""
    text: str = ""
    source: str = ""  # the recording that the clip was cut from

    def known(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value}

    def overridden_by(self, other: "Metadata") -> "Metadata":
        return dataclasses.replace(self, **other.known())


def _sex(female: bool) -> str:
    return "female" if female else "male"


def _emotion(word: str) -> str:
    label = canonical_label(word[:40])
    return label if label in SYNONYMS else ""


EMODB_LABELS = {"w": "anger", "l": "boredom", "e": "disgust", "a": "fear"}
EMODB_LABELS |= {"f": "happiness", "t": "sadness", "n": "neutral"}
EMODB_SEXES = dict.fromkeys(["03", "10", "11", "12", "15"], "male")
EMODB_SEXES |= dict.fromkeys(["08", "09", "13", "14", "16"], "female")


def _emodb(path: PurePosixPath) -> Metadata | None:
    if not (match := re.fullmatch(r"(\d\d)([ab]\d\d)([wleaftn])[a-z]", path.stem.lower())):
        return None
    speaker, text, code = match.groups()
    return Metadata(EMODB_LABELS[code], speaker, EMODB_SEXES.get(speaker, ""), text)


RAVDESS_LABELS = ["neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise"]
RAVDESS_TEXTS = ["Kids are talking by the door", "Dogs are sitting by the door"]


def _ravdess(path: PurePosixPath) -> Metadata | None:
    if not (match := re.fullmatch(r"0[1-3]-0[12]-0([1-8])-0[12]-0([12])-0[12]-(\d\d)", path.stem)):
        return None
    emotion, statement, actor = match.groups()
    label, text = RAVDESS_LABELS[int(emotion) - 1], RAVDESS_TEXTS[int(statement) - 1]
    return Metadata(label, actor, _sex(int(actor) % 2 == 0), text)


def _crema_d(path: PurePosixPath) -> Metadata | None:
    pattern = r"(\d{4})_([A-Z]{3})_(ANG|DIS|FEA|HAP|NEU|SAD)_[A-Z]{1,2}"
    if not (match := re.fullmatch(pattern, path.stem.upper())):
        return None
    actor, sentence, code = match.groups()
    return Metadata(_emotion(code), actor, text=sentence)


def _tess(path: PurePosixPath) -> Metadata | None:
    # One file of the older speaker's is named "OA_".
    if not (match := re.fullmatch(r"([oy]a)f?_([a-z]+)_([a-z]+)", path.stem.lower())):
        return None
    speaker, word, code = match.groups()
    label = "surprise" if code == "ps" else _emotion(code)
    return Metadata(label, f"{speaker.upper()}F", "female", word) if label else None


SAVEE_LABELS = {"a": "anger", "d": "disgust", "f": "fear", "h": "happiness", "n": "neutral"}
SAVEE_LABELS |= {"sa": "sadness", "su": "surprise"}


def _savee(path: PurePosixPath) -> Metadata | None:
    name = f"{path.parent.name}/{path.stem}".lower()
    if not (match := re.search(r"(?:^|/)(dc|je|jk|kl)[/_](sa|su|[adfhn])\d\d$", name)):
        return None
    return Metadata(SAVEE_LABELS[match[2]], match[1].upper(), "male")


ESD_WOMEN = {1, 2, 3, 7, 9, 15, 16, 17, 18, 19}


def _esd(path: PurePosixPath) -> Metadata | None:
    if not (match := re.fullmatch(r"(00[0-2]\d)_\d{6}", path.stem)):
        return None
    return Metadata(_emotion_folder(path), match[1], _sex(int(match[1]) in ESD_WOMEN))


CASIA_SEXES = {"liuchanhg": "female", "zhaoquanyin": "female"}
CASIA_SEXES |= {"wangzhe": "male", "zhaozuoxiang": "male"}


def _casia(path: PurePosixPath) -> Metadata | None:
    if match := re.fullmatch(r"(\d+)-([a-z]+)-([a-z]+)", path.stem, re.IGNORECASE):
        text, emotion, speaker = match.groups()
    elif len(path.parts) >= 3 and path.parts[-3].lower() in CASIA_SEXES:
        text, emotion, speaker = path.stem, path.parts[-2], path.parts[-3]
    else:
        return None
    label = _emotion(emotion)
    return Metadata(label, speaker, CASIA_SEXES.get(speaker.lower(), ""), text) if label else None


LAYOUTS: list[Callable[[PurePosixPath], Metadata | None]]
LAYOUTS = [_emodb, _ravdess, _crema_d, _tess, _savee, _esd, _casia]

# Folders that sort clips by something other than emotion or speaker.
NEUTRAL_FOLDER = re.compile(
    r"(train(ing)?|test(ing)?|dev(el)?|val(id(ation)?)?|eval(uation)?|audios?|wavs?|data|clips?"
    r"|files?|recordings?|sounds?|session|speaker|spk|actor|part|batch|fold|disc|day|take|s|)"
    r"[\W_]*\d*",
    re.IGNORECASE,
)
SPLIT_FOLDER = re.compile(r"train(ing)?|test(ing)?|dev(el)?|val(id(ation)?)?|eval(uation)?", re.I)


def _emotion_folder(path: PurePosixPath) -> str:
    return next(filter(None, map(_emotion, reversed(path.parent.parts))), "")


def read_names(paths: Sequence[str]) -> list[Metadata]:
    """What each relative path says of its clip: by a known layout, or by a folder per emotion."""
    parsed = [PurePosixPath(path) for path in paths]
    known = [next(filter(None, (layout(path) for layout in LAYOUTS)), None) for path in parsed]
    others = [path for path, found in zip(parsed, known, strict=True) if not found]
    by_folder = iter(_read_folders(others))
    return [found or next(by_folder) for found in known]


def _read_folders(paths: Sequence[PurePosixPath]) -> list[Metadata]:
    """`label/clip`, or `speaker/label/clip` where several folders hold folders of labels."""
    folders = {path.parent for path in paths}
    label_parents = {folder.parent for folder in folders if _emotion(folder.name)}
    if not label_parents:
        # No emotion that we know: sibling folders are taken for labels of the user's own.
        own = {folder for folder in folders if not NEUTRAL_FOLDER.fullmatch(folder.name)}
        if len({folder.name for folder in own}) > 1:
            label_parents = {folder.parent for folder in own}
    speakers = {folder.name for folder in label_parents if not SPLIT_FOLDER.fullmatch(folder.name)}

    def read(path: PurePosixPath) -> Metadata:
        folder = path.parent
        if folder.parent not in label_parents or NEUTRAL_FOLDER.fullmatch(folder.name):
            return Metadata(_emotion_folder(path))
        speaker = folder.parent.name if len(speakers) > 1 and folder.parent.name in speakers else ""
        return Metadata(canonical_label(folder.name.lower()[:MAX_LABEL_LENGTH]), speaker)

    return [read(path) for path in paths]
