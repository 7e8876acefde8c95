"""The form in which a value is kept: immutable, bounded, and with no reference to the project's objects."""

from __future__ import annotations

from typing import Any
from zlib import crc32

#: None, a bool, most numbers and a short str as they are. Anything else is a `Node`.
Snapshot = Any
#: Its kind, the name of its type, a text, its size, a digest of the whole, the names and the snapshots of
#: its parts, and the ids of the parts' types, without which `[1]` would equal `[True]`.
Node = tuple[str, str, Any, Any, Any, tuple[Any, ...], tuple[Snapshot, ...], tuple[int, ...]]


def leaf(kind: str, type_name: str, text: Any = "", size: int | None = None, digest: Any = None) -> Node:
    return (kind, type_name, text, size, digest, (), (), ())


def node(
    kind: str, type_name: str, text: str, size: int | None, names: Any, parts: Any, digest: Any = None
) -> Node:
    types = tuple(map(id, map(type, parts)))
    return (kind, type_name, text, size, digest, tuple(names), tuple(parts), types)


def checksum(text: Any) -> int:
    """Of a str or of bytes. Unlike `hash`, it is the same in every process."""
    return crc32(str.encode(text, "utf-8", "replace") if issubclass(type(text), str) else text)
