"""The telling part of a request's or a response's body."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any
from urllib.parse import parse_qsl

from whotests_core.secrets import MASK, is_secret, mask
from whotests_frameworks.requests import BODY_LIMIT

from .values import clip

LONGEST = 500
ERROR_KEYS = ("detail", "error", "errors", "message", "msg", "description")
TELLS_OF_ERROR = re.compile(r"error|invalid|danger|exception_value")
TELLS = re.compile(r"\b(alert|flash(es)?|messages?|messagelist|warning|toast)\b")
UNSEEN = ("script", "style", "svg", "template", "nav", "footer", "select", "button", "noscript")
EMPTY_ELEMENTS = ("input", "br", "hr", "img", "meta", "link", "source", "col", "area", "base", "wbr")
INLINE_ELEMENTS = ("a", "b", "i", "em", "strong", "code")


def summary_of(body: bytes, content_type: str, secrets: set[str], encoding: str = "") -> str:
    """Credentials are masked, and added to `secrets`."""
    kind = content_type.partition(";")[0].strip().lower()
    size = f"{len(body)}{'+' * (len(body) >= BODY_LIMIT)} bytes"
    if encoding == "gzip":
        with suppress(zlib.error):
            body = zlib.decompressobj(wbits=31).decompress(body, BODY_LIMIT)
    if kind == "multipart/form-data":
        return _form(_multipart_fields(body), secrets)
    text = _decoded(body, content_type)
    if "\0" in text[:1000] or text[:1000].count("\ufffd") > len(text[:1000]) // 20:
        return f"<{kind or 'binary'}, {size}>"
    if kind == "application/x-www-form-urlencoded":
        return _form(parse_qsl(text, keep_blank_values=True), secrets)
    if "json" in kind:
        with suppress(ValueError, RecursionError):
            text = _json(_without_secrets("", json.loads(text), secrets))
    elif "html" in kind:
        text = _Page(text).message()
    return _short(text)


def _decoded(body: bytes, content_type: str) -> str:
    charset = re.search(r"charset=([\w-]+)", content_type)
    try:
        return body.decode(charset[1] if charset else "utf-8", "replace")
    except LookupError:
        return body.decode("utf-8", "replace")


def _short(text: str) -> str:
    text = mask(" ".join(text[: 20 * LONGEST].split()))
    return text if len(text) <= LONGEST else f"{text[: LONGEST - 1]}…"


def _multipart_fields(body: bytes) -> Iterator[tuple[str, str]]:
    boundary = body.lstrip().partition(b"\r\n")[0]
    for part in body.split(boundary) if boundary else ():
        head, _, value = part.decode(errors="replace").partition("\r\n\r\n")
        if name := re.search(r'; name="([^"]*)"', head):
            yield name[1], "<file>" if "filename=" in head else value.removesuffix("\r\n")


def _form(fields: Iterable[tuple[str, str]], secrets: set[str]) -> str:
    return _short(
        "&".join(f"{name}={clip(_without_secrets(name, value, secrets), 80)}" for name, value in fields)
    )


def _without_secrets(name: str, value: Any, secrets: set[str]) -> Any:
    if isinstance(value, dict):
        # pydantic repeats the value of the field that it refuses.
        field = str(value["loc"][-1]) if isinstance(value.get("loc"), list) and value["loc"] else "input"
        return {k: _without_secrets(field if k == "input" else k, v, secrets) for k, v in value.items()}
    if isinstance(value, list):
        return [_without_secrets(name, item, secrets) for item in value]
    # In a request or a response, a token is never a parser's.
    if isinstance(value, str) and is_secret("access_token" if name == "token" else name, value):
        secrets.add(value)
        return MASK
    return value


def _json(value: Any) -> str:
    if isinstance(value, dict):
        detail = value.get("detail")
        if isinstance(detail, list) and detail and all(map(_is_validation_error, detail)):
            return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in detail)
        value = dict(sorted(value.items(), key=lambda item: item[0] not in ERROR_KEYS))
    return json.dumps(value, ensure_ascii=False)


def _is_validation_error(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("loc"), list) and "msg" in value


class _Page(HTMLParser):
    """Sorts a page's text by what the elements around it say that it is."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self._open: list[tuple[str, str]] = [("", "text")]
        self._texts: dict[str, str] = dict.fromkeys(("error", "notice", "title", "text", "unseen"), "")
        self.feed(markup)
        self.close()

    def message(self) -> str:
        """Its errors; or its title, with its notices or the start of its text."""
        error, notice, title, text = (" ".join(each.split()) for each in list(self._texts.values())[:4])
        text = notice or text.removeprefix(title).strip()
        return error or ": ".join(filter(None, [title, text if len(text) < 200 else f"{text[:160]}…"]))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        kind = self._open[-1][1]
        gap = "" if tag in INLINE_ELEMENTS else " "
        self.handle_data(gap)
        if tag in EMPTY_ELEMENTS:
            return
        marks = " ".join(value or "" for name, value in attrs if name in ("class", "role")).lower()
        if tag in UNSEEN or kind == "unseen" or any(name == "hidden" for name, _ in attrs):
            kind = "unseen"
        elif tag == "title":
            kind = "title"
        elif tag not in ("html", "body") and kind != "error":
            kind = "error" if TELLS_OF_ERROR.search(marks) else "notice" if TELLS.search(marks) else kind
        self._open.append((tag, kind))
        self.handle_data(gap)

    def handle_endtag(self, tag: str) -> None:
        tags = [name for name, _ in self._open]
        if tag in tags:
            del self._open[len(tags) - 1 - tags[::-1].index(tag) :]

    def handle_data(self, data: str) -> None:
        kind = self._open[-1][1]
        if len(text := self._texts[kind]) < 2 * LONGEST and not (data.isspace() and text.endswith(" ")):
            self._texts[kind] += re.sub(r"\s+", " ", data)
