"""Bytes to text."""

import chardet

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251"]
ENCODINGS += ["gb18030", "big5hkscs", "cp932", "cp949"]


def decode_text(content: bytes) -> str:
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    return content.decode(found["encoding"] or "latin-1", errors="replace")
