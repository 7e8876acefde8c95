"""Shows values: briefly, in full for a diff view, and by where two of them differ."""

import dataclasses
import reprlib
from collections.abc import Iterator, Mapping, Set
from itertools import islice
from pprint import pformat
from typing import Any

from whotests_core.secrets import MASK, is_secret, mask

SHORT, FULL = 120, 10_000
MOST_DIFFERENCES, DEEPEST = 5, 6
# Above this many items, pretty-printing costs more than the result is worth.
LARGE = 2_000


class _Masking(reprlib.Repr):
    """Masks before it cuts: the cut could part a credential from its name."""

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(clip_masked(x, FULL), level)

    def repr_instance(self, x: Any, level: int) -> str:
        try:
            return clip_masked(repr(x), self.maxother)
        except Exception:
            return f"<{type(x).__name__}>"


_brief = _Masking()
_brief.maxstring = _brief.maxother = _brief.maxlong = SHORT
_brief.maxlevel, _brief.maxdict, _brief.maxlist, _brief.maxtuple, _brief.maxset = 3, 8, 12, 12, 12
_ample = reprlib.Repr()
_ample.maxdict = _ample.maxlist = _ample.maxtuple = _ample.maxset = LARGE


def clip(text: str, width: int) -> str:
    """Keeps both ends."""
    if len(text) <= width:
        return text
    head = (width - 1) * 2 // 3
    return f"{text[:head]}…{text[len(text) - (width - 1 - head) :]}"


def clip_masked(text: str, width: int) -> str:
    return clip(mask(clip(text, 2 * width + FULL)), width)


def brief(value: object) -> str:
    try:
        return clip(_brief.repr(value), SHORT)
    except Exception:
        return f"<{type(value).__name__}>"


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return f"<{type(error).__name__} that cannot be shown>"


def compare(operator: str, actual: object, expected: object) -> dict[str, Any]:
    differences: list[str] = []
    if operator == "==":
        try:
            differences.extend(islice(_differences("", actual, expected, 0), MOST_DIFFERENCES))
        except Exception:
            # Some values, such as arrays, refuse to say whether they are equal.
            differences.clear()
    texts = isinstance(actual, str) and isinstance(expected, str)
    shown = [clip_masked(str(value) if texts else _full(value), FULL) for value in (actual, expected)]
    return {"operator": operator, "actual": shown[0], "expected": shown[1], "differences": differences}


def _full(value: object) -> str:
    try:
        if isinstance(value, (list, tuple, dict, set, bytes, str)) and len(value) > LARGE:
            return repr(value[:FULL]) if isinstance(value, (bytes, str)) else _ample.repr(value)
        return pformat(value)
    except Exception:
        return brief(value)


def _differences(where: str, a: Any, b: Any, depth: int) -> Iterator[str]:
    if a is b or a == b:
        return
    found = False
    if depth < DEEPEST:
        for difference in _inner_differences(where, a, b, depth + 1):
            found = True
            yield difference
    if where and not found:
        yield f"{where}: {brief(a)} != {brief(b)}"


def _inner_differences(where: str, a: Any, b: Any, depth: int) -> Iterator[str]:
    lead = f"{where}: " if where else ""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        for key in a:
            if isinstance(key, str) and isinstance(a[key], str) and is_secret(key, a[key]):
                if a[key] != b.get(key):
                    yield f"{where}[{brief(key)}]: {'differs' if key in b else 'unexpected'} {MASK!r}"
            elif key in b:
                yield from _differences(f"{where}[{brief(key)}]", a[key], b[key], depth)
            else:
                yield f"{where}[{brief(key)}]: unexpected {brief(a[key])}"
        yield from (f"{where}[{brief(key)}]: missing {brief(b[key])}" for key in b if key not in a)
    elif isinstance(a, Set) and isinstance(b, Set):
        for name, only in (("unexpected", a - b), ("missing", b - a)):
            if only:
                yield f"{lead}{name} {brief(set(only))}"
    elif type(a) is not type(b):
        return
    elif isinstance(a, (list, tuple)):
        pairs = (_differences(f"{where}[{i}]", x, y, depth) for i, (x, y) in enumerate(zip(a, b)))
        inner = (difference for pair in pairs for difference in pair)
        if len(a) == len(b):
            yield from inner
            return
        # After an insertion every item differs, so only the first difference tells anything.
        first = next(inner, None)
        end = min(len(a), len(b))
        extra = f"unexpected {brief(a[end])}" if len(a) > end else f"missing {brief(b[end])}"
        yield first or f"{where}[{end}]: {extra}"
        yield f"{lead}length {len(a)} != {len(b)}"
    elif isinstance(a, (str, bytes)):
        if max(len(a), len(b)) > 40:
            at = next((i for i, (x, y) in enumerate(zip(a, b)) if x != y), min(len(a), len(b)))
            near = slice(max(at - 15, 0), at + 25)
            yield f"{lead}at index {at}: {a[near]!r} != {b[near]!r}"
    else:
        for name in _fields(a):
            yield from _differences(f"{where}.{name}", getattr(a, name), getattr(b, name), depth)


def _fields(value: Any) -> list[str]:
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value) if field.compare]
    return [field.name for field in getattr(type(value), "__attrs_attrs__", ()) if field.eq]
