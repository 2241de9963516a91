"""A client of the live websocket."""

import json

import numpy as np
from websockets.sync.client import connect

SILENCE = np.zeros(16000, np.float32)


def socket_to(site, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    headers |= options.pop("headers", {})
    url = site.url.replace("http", "ws") + "/live/stream/"
    return connect(url, additional_headers=headers, proxy=None, max_queue=None, **options)


def until(socket, kind):
    """The messages up to the first of this type."""
    messages = [json.loads(socket.recv(60))]
    while messages[-1]["type"] != kind:
        messages.append(json.loads(socket.recv(60)))
    return messages


def ask(socket, kind, **message):
    socket.send(json.dumps(message))
    return until(socket, kind)[-1]


def speak(socket, samples):
    pcm = (np.concatenate([SILENCE[:4000], samples, SILENCE]) * 32767).astype("<i2")
    for start in range(0, len(pcm), 640):
        socket.send(pcm[start : start + 640].tobytes())
