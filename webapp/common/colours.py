"""One colour per emotion, everywhere. The commonest eight are Okabe and Ito's, safe for the
colour-blind; a colour never appears without its name."""

import zlib

EMOTION_COLOURS = {
    "anger": "#d55e00",
    "happiness": "#e69f00",
    "sadness": "#0072b2",
    "fear": "#cc79a7",
    "disgust": "#009e73",
    "boredom": "#56b4e9",
    "surprise": "#d9c700",
    "neutral": "#8b8f98",
    "calm": "#44aa99",
    "excitement": "#ee6677",
    "helplessness": "#6f5fc6",
    "loveliness": "#aa4499",
}
OTHER_COLOURS = ["#999933", "#a6761d", "#b04a7a", "#4477aa", "#228833", "#7f7fd0", "#bb7744"]


def colour_of(label: str) -> str:
    return (
        EMOTION_COLOURS.get(label) or OTHER_COLOURS[zlib.crc32(label.encode()) % len(OTHER_COLOURS)]
    )
