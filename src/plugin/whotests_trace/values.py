"""Takes snapshots of values. No property, `__repr__`, iterator, comparison or hash of the project's runs."""

from __future__ import annotations

import sys
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from gc import get_referents
from itertools import islice
from typing import Any

from . import tables
from .classes import bases_of, field_reader, members_of, module_of, name_of, package_of
from .scalars import SCALARS, is_enum
from .snapshot import Snapshot, checksum, leaf, node

DEPTH = 3
#: A longer text keeps this many characters of its start, and a quarter as many of its end.
TEXT = 2000
_LAST_ITEMS = 3
#: Reading a longer text at every step would be slow.
_SUMMED = 100_000
_LARGEST_INT = 10**300
#: The state that libraries keep on the project's objects.
_BOOKKEEPING = frozenset(
    [
        *("_state", "_sa_instance_state", "_sa_adapter", "_django_version", "__orig_class__", "__weakref__"),
        *("__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__", "__fields_set__"),
        *("_outcome", "_testMethodName", "_testMethodDoc", "_cleanups", "_subtest", "_type_equality_funcs"),
    ]
)
#: Their objects are large, and say nothing about the project.
_CLOSED_PACKAGES = frozenset(
    ["pytest", "pluggy", "logging", "threading", "asyncio", "typing", "io", "os", "socket", "pandas"]
)

#: Takes the value, and how many levels of parts to keep.
Reader = Callable[[Any, int], Snapshot]


class Snapshots:
    def __init__(
        self, is_own_file: Callable[[str], object], items: int, depth: int = DEPTH, text: int = TEXT
    ) -> None:
        self._is_own_file, self.depth, self._text = is_own_file, depth, text
        #: By the levels that are left: the deeper a container lies, the fewer of its items are kept.
        self._room = [0, *(max(6, items >> min(level, 2)) for level in reversed(range(depth)))]
        self._readers: dict[int, Reader] = {}
        self._classes: dict[int, Any] = {}
        self._tables = tables.Tables(self.each, items)
        #: One snapshot reads no more containers than this, however they are linked.
        self._most = self._left = 10 * items
        #: In a container inside another, this many first items have their own parts kept, and the last.
        self._opened = items // 8
        #: What the present snapshot has read, by id and depth. It holds the objects, so ids stay theirs.
        self._seen: dict[tuple[int, int], tuple[Snapshot, Any]] = {}
        #: For the classes of which only the name is shown at the last level.
        self._closed: dict[int, Snapshot] = {}

    def of(self, value: Any) -> Snapshot:
        return self.of_all((value,))[0]

    def of_all(self, values: Iterable[Any]) -> list[Snapshot]:
        taken, self._seen = [], {}
        for value in values:
            cls = type(value)
            if value is None or cls is bool:
                taken.append(value)
            else:
                self._left = self._most
                taken += self.each((value,), self.depth)
        self._seen = {}
        return taken

    def each(self, values: Iterable[Any], depth: int) -> list[Snapshot]:
        taken, longest = [], self._text
        for value in values:
            cls = type(value)
            if not (
                (cls is str and len(value) <= longest)
                or value is None
                or cls is bool
                or (cls is int and -_LARGEST_INT < value < _LARGEST_INT)
                # As objects, NaN would differ from itself, and -0.0 would equal 0.0.
                or (cls is float and value and value == value)
            ):
                value = (not depth and self._closed.get(id(cls))) or self._read(value, cls, depth)
            taken.append(value)
        return taken

    def _read(self, value: Any, cls: type, depth: int) -> Snapshot:
        try:
            reader = self._readers.get(id(cls)) or self._learn(cls)
            if not depth or self._left <= 0:
                return reader(value, 0)
            seen = self._seen  # Another thread's snapshot replaces it.
            known = seen.get((id(value), depth))
            if known is None:
                known = seen[id(value), depth] = (reader(value, depth), value)
            return known[0]
        except Exception:
            # It is half built, or another thread changed it meanwhile.
            return leaf("opaque", name_of(cls))

    def _items(self, items: Sequence[Any], depth: int) -> list[Snapshot]:
        """The parts of a container that has `depth` levels left."""
        opened = self._opened
        if depth == 1 or depth == self.depth or len(items) <= opened + 1:
            return self.each(items, depth - 1)
        first, last = self.each(items[:opened], depth - 1), self.each(items[-1:], depth - 1)
        return first + self.each(items[opened:-1], 0) + last

    def _learn(self, cls: type) -> Reader:
        """By id, since hashing a class calls its metaclass."""
        key, readers, closed = id(cls), self._readers, self._closed
        self._classes[key] = weakref.ref(cls, lambda _: (readers.pop(key, None), closed.pop(key, None)))
        readers[key] = self._reader_for(cls)
        return readers[key]

    def _reader_for(self, cls: type) -> Reader:
        name, bases = name_of(cls), bases_of(cls)
        if cls is int:
            return lambda value, _: leaf(
                "plain", name, f"<int of {value.bit_length()} bits>", None, value % 4294967291
            )
        for base in bases:
            key = ("enum", "Enum") if is_enum(bases) else (package_of(base), name_of(base))
            if text := SCALARS.get(key):
                return lambda value, _: leaf("plain", name, text(value, base))  # noqa: B023 - it returns now
            if key[0] == "builtins" and key[1] in ("str", "bytes", "bytearray"):
                return partial(self._of_text, name, base)
            if base is list or base is tuple:
                fields = next(
                    (members_of(each)["_fields"] for each in bases if "_fields" in members_of(each)), 0
                )
                if base is tuple and type(fields) is tuple:
                    return partial(self._of_named_tuple, name, fields)
                return partial(self._of_sequence, name, base)
            if base is set or base is frozenset or base is deque:
                return partial(self._of_iterable, name, base)
            if base is dict or base is OrderedDict:
                return partial(self._of_dict, name, base)
            if key in _VIEWS:
                return partial(self._of_view, name)
            if key == ("builtins", "BaseException"):
                return partial(self._of_exception, name, field_reader(cls))
            if key == ("django", "QuerySet"):
                return partial(self._of_query, name, field_reader(cls))
            if key == ("unittest", "NonCallableMock"):
                return partial(self._of_fields, name, _renamed(field_reader(cls), _MOCK_FIELDS), True)
            if key == ("pytest", "ApproxBase"):
                return partial(self._of_fields, "approx", _renamed(field_reader(cls), _APPROX_FIELDS), True)
            if reader := self._tables.reader_for(key, name, base):
                return reader
        self._closed[id(cls)] = leaf("opaque", name)
        if package_of(cls) in _CLOSED_PACKAGES:
            return lambda *_: leaf("opaque", name)
        module = sys.modules.get(module_of(cls))
        file = field_reader(type(module))(module).get("__file__")
        return partial(
            self._of_fields, name, field_reader(cls), type(file) is not str or self._is_own_file(file)
        )

    def _of_text(self, name: str, base: Any, value: Any, _: int) -> Snapshot:
        size, most = base.__len__(value), self._text
        frozen = str.__str__ if base is str else bytes
        if size <= most:
            return leaf("text", name, (frozen(base.__getitem__(value, slice(None))),))
        ends = (base.__getitem__(value, part) for part in (slice(most), slice(-most // 4, None)))
        return leaf("text", name, tuple(map(frozen, ends)), size, checksum(value) if size < _SUMMED else None)

    def _of_sequence(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        size, room = base.__len__(value), self._room[depth]
        if not size or not room:
            return ("list", name, "", size, None, (), (), ())
        self._left -= 1
        if size <= room:
            return node("list", name, "", size, range(size), self._items([*base.__iter__(value)], depth))
        places = [*range(room - _LAST_ITEMS), *range(size - _LAST_ITEMS, size)]
        items = [base.__getitem__(value, place) for place in places]
        return node("list", name, "", size, places, self._items(items, depth))

    def _of_named_tuple(self, name: str, fields: tuple[str, ...], value: Any, depth: int) -> Snapshot:
        items = self.each(tuple.__iter__(value), depth - 1) if depth else []
        return node("object", name, "", len(fields), fields[: len(items)], items)

    def _of_iterable(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        self._left -= 1
        items = self.each(list(islice(base.__iter__(value), self._room[depth])), depth - 1)
        return node(
            "list" if base is deque else "set", name, "", base.__len__(value), range(len(items)), items
        )

    def _of_dict(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        size, room = dict.__len__(value), self._room[depth]
        if not size or not room:
            return ("dict", name, "", size, None, (), (), ())
        self._left -= 1
        pairs = list(islice(dict.items(value), room))
        if (
            base is not dict
            and size <= room
            and all(type(key) is str or type(key) is int for key, _ in pairs)
        ):
            # Only its own iterator knows of `move_to_end`, and that hashes the keys.
            pairs = [(key, dict.__getitem__(value, key)) for key in base.__iter__(value)]
        elif size > room:
            pairs[-_LAST_ITEMS:] = list(islice(reversed(dict.items(value)), _LAST_ITEMS))[::-1]
        keys, items = zip(*pairs)
        return node("dict", name, "", size, self.each(keys, 1), self._items(items, depth))

    def _of_view(self, name: str, value: Any, depth: int) -> Snapshot:
        if name == "mappingproxy":
            return self.each(get_referents(value), depth)[0]
        items = self.each(list(islice(value, self._room[depth])), depth - 1)
        return node("list", name, "", len(value), range(len(items)), items)

    def _of_exception(self, name: str, fields_of: Any, value: Any, depth: int) -> Snapshot:
        args = vars(BaseException)["args"].__get__(value)[: self._room[-1]] if depth else ()
        fields = {k: v for k, v in fields_of(value).items() if depth and type(k) is str and k[:1] != "_"}
        parts = self.each([*args, *fields.values()], depth - 1)
        return node("error", name, "", None, [*range(len(args)), *fields], parts)

    def _of_query(self, name: str, fields_of: Any, value: Any, depth: int) -> Snapshot:
        fields = fields_of(value)
        name, rows = f"{name}[{name_of(fields['model'])}]", fields["_result_cache"]
        return (
            leaf("plain", name, f"<{name}, not run>")
            if rows is None
            else self._of_sequence(name, list, rows, depth)
        )

    def _of_fields(self, name: str, fields_of: Any, is_own: object, value: Any, depth: int) -> Snapshot:
        if not depth:
            return ("opaque", name, "", None, None, (), (), ())
        self._left -= 1
        fields = fields_of(value)
        names = [key for key in fields if type(key) is str and key not in _BOOKKEEPING]
        if not is_own:
            names = [key for key in names if key[:1] != "_"] or names
            depth = min(depth, max(1, self.depth - 1))
        if not names:
            return ("opaque", name, "", None, None, (), (), ())
        kept = names[: 3 * self._room[depth]]
        return node("object", name, "", len(names), kept, self.each([fields[key] for key in kept], depth - 1))


_VIEWS = frozenset(("builtins", name) for name in ("dict_keys", "dict_values", "dict_items", "mappingproxy"))
_MOCK_FIELDS = {"_mock_name": "name", "_mock_call_count": "call_count"}
_APPROX_FIELDS = {"expected": "expected", "rel": "rel", "abs": "abs"}


def _renamed(fields_of: Callable[[Any], dict[Any, Any]], names: dict[str, str]) -> Callable[[Any], Any]:
    def read(value: Any) -> dict[str, Any]:
        fields = fields_of(value)
        return {new: fields[old] for old, new in names.items() if fields.get(old) is not None}

    return read
