"""The parts by which tests usually check the objects of well-known libraries."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from ..classes import field_reader, package_of
from .literals import quoted

#: An expression, and its value.
Part = tuple[str, Any]

_MOST_CELLS = 10_000
_LARGEST_FILE = 20_000


def _array(text: str, value: Any) -> Iterator[Part]:
    if package_of(type(value)) == "numpy":
        yield f"{text}.shape", value.shape
        if value.size <= _MOST_CELLS and value.dtype.kind in "biufU":
            yield f"{text}.tolist()", value.tolist()


def _series(text: str, value: Any) -> Iterator[Part]:
    if package_of(type(value)) == "pandas" and len(value) <= _MOST_CELLS:
        yield f"{text}.tolist()", value.tolist()
        yield f"{text}.index.tolist()", value.index.tolist()


def _frame(text: str, value: Any) -> Iterator[Part]:
    if package_of(type(value)) == "pandas" and value.size <= _MOST_CELLS:
        for name in value.columns.drop_duplicates(keep=False):
            if type(name) is str:
                yield f"{text}[{quoted(name)}].tolist()", value[name].tolist()
        yield f"list({text}.columns)", list(value.columns)
        yield f"{text}.index.tolist()", value.index.tolist()


def _caught(text: str, value: Any) -> Iterator[Part]:
    yield f"{text}.value", value.value


def _mock(text: str, value: Any) -> Iterator[Part]:
    yield f"{text}.call_count", value.call_count
    if value.call_args:
        yield f"{text}.call_args.args", value.call_args.args
        yield f"{text}.call_args.kwargs", value.call_args.kwargs
    for name, child in vars(value)["_mock_children"].items():
        if not name.startswith("_"):
            yield f"{text}.{name}", child


def _path(text: str, value: Any) -> Iterator[Part]:
    """Only what lies in the test's temporary folder is read."""
    if package_of(type(value)) != "pathlib":
        return
    yield f"{text}.name", value.name
    if not value.is_relative_to(tempfile.gettempdir()):
        return
    yield f"{text}.exists()", value.exists()
    if value.is_dir():
        yield from ((f"({text} / {quoted(each.name)})", each) for each in sorted(value.iterdir()))
    elif value.is_file() and value.stat().st_size <= _LARGEST_FILE and value.read_bytes().isascii():
        yield f"{text}.read_text()", value.read_text()


def _response(text: str, value: Any, body: bytes, as_json: str, as_text: str) -> Iterator[Part]:
    yield f"{text}.status_code", value.status_code
    if "Location" in value.headers:
        yield f'{text}.headers["Location"]', value.headers["Location"]
    if "json" in value.headers.get("Content-Type", ""):
        yield text + as_json, json.loads(body)
    else:
        yield text + as_text, body.decode()


def _stored(value: Any, name: str) -> Any:
    return field_reader(type(value))(value)[name]


#: By package and class. A streamed body has not been stored, and is not read.
LIBRARY_PARTS: dict[tuple[str, str], Callable[[str, Any], Iterator[Part]]] = {
    ("numpy", "ndarray"): _array,
    ("numpy", "generic"): lambda text, value: iter([(text, value.item())]),
    ("pandas", "Series"): _series,
    ("pandas", "DataFrame"): _frame,
    ("pytest", "ExceptionInfo"): _caught,
    ("unittest", "NonCallableMock"): _mock,
    ("pathlib", "PurePath"): _path,
    ("django", "HttpResponse"): lambda text, value: _response(
        text, value, b"".join(_stored(value, "_container")), ".json()", ".content.decode()"
    ),
    ("httpx", "Response"): lambda text, value: _response(
        text, value, _stored(value, "_content"), ".json()", ".text"
    ),
    ("werkzeug", "TestResponse"): lambda text, value: _response(
        text, value, b"".join(value.response) if value.is_sequence else b"", ".json", ".text"
    ),
}
