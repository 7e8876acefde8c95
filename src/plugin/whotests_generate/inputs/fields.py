"""Values that meet the constraints of a field, as source."""

from __future__ import annotations

import enum
import math
import random
import re

from whotests_frameworks.descriptions import Field

from ..cases.names import Names, snake_case
from ..cases.values import quoted
from .vocabulary import matching_text

#: For a first and a second object, and for input that changes one. No sorting keeps this order.
ADJECTIVES = ("Old", "Another", "New")
FIRST, SECOND, NEW = range(3)
_PEOPLE = ("grace", "ada", "edsger")
_BY_KIND = {
    "uuid": [f"{digit * 8}-{digit * 4}-4{digit * 3}-8{digit * 3}-{digit * 12}" for digit in "123"],
    "date": ["2021-03-04", "2020-01-15", "2022-06-01"],
    "datetime": ["2021-03-04T12:30:00+00:00", "2020-01-15T09:00:00+00:00", "2022-06-01T18:45:00+00:00"],
    "time": ["12:30:00", "09:00:00", "18:45:00"],
    "duration": ["01:00:00", "00:30:00", "02:00:00"],
    "ip": ["192.0.2.1", "192.0.2.2", "192.0.2.3"],
    "email": [f"{name}@example.com" for name in _PEOPLE],
    "url": [f"https://example.com/{word.lower()}" for word in ADJECTIVES],
    "slug": [f"{word.lower()}-item" for word in ADJECTIVES],
}
_BY_NAME = [
    (r"e?mail", _BY_KIND["email"]),
    (r"url|website|link|homepage", _BY_KIND["url"]),
    (r"slug", _BY_KIND["slug"]),
    (r"password\d?|passwd", ["correct-horse-42"] * 3),
    (r"username|login", _PEOPLE),
    (r"colou?r", ["#336699", "#112233", "#ff8800"]),
    (r"currency", ["USD", "EUR", "GBP"]),
]
_AS_OBJECTS = {"date": "date", "datetime": "datetime", "time": "time"}


class Samples:
    """`as_objects` gives `date(…)` and `Decimal(…)`, where a request would carry text."""

    def __init__(self, names: Names, as_objects: bool) -> None:
        self._names, self._as_objects = names, as_objects

    def of(self, field: Field, nth: int, noun: str = "") -> str:
        """`nth` is FIRST, SECOND or NEW."""
        kind = field.kind
        if field.choices:
            others = [each for each in field.choices if each != field.default] or field.choices
            return self.constant(others[nth % 2 % len(others)])
        if kind == "bool":
            return str(not field.default)
        if kind in ("int", "float", "decimal"):
            number = number_for(field, (20, 10, 30)[nth] + (0 if kind == "int" else 0.5))
            return self._decimal(number) if kind == "decimal" else str(number)
        if kind == "list":
            count = max(1, int(field.least or 0))
            items = [self.of(each, nth) for each in field.parts] * count
            return f"[{', '.join(items)}]"
        if kind == "object":
            given = [each for each in field.parts if each.required] or field.parts[:1]
            return "{" + ", ".join(f"{quoted(each.name)}: {self.of(each, nth)}" for each in given) + "}"
        text = quoted(text_for(field, nth, noun))
        if self._as_objects and kind in _AS_OBJECTS:
            return f"{self._names.member('datetime', kind)}.fromisoformat({text})"
        if self._as_objects and kind == "duration":
            return f"{self._names.member('datetime', 'timedelta')}(hours={nth + 1})"
        return (
            f"{self._names.member('uuid', 'UUID')}({text})" if self._as_objects and kind == "uuid" else text
        )

    def constant(self, value: object) -> str:
        if isinstance(value, enum.Enum):
            return (
                f"{self._names.of(type(value))}.{value.name}"
                if self._as_objects
                else self.constant(value.value)
            )
        return str(value) if type(value) in (int, float, bool, type(None)) else quoted(str(value))

    def _decimal(self, number: float) -> str:
        text = f'"{number:.2f}"' if number != int(number) else f'"{int(number)}"'
        return f"{self._names.member('decimal', 'Decimal')}({text})" if self._as_objects else text


def number_for(field: Field, wanted: float) -> float:
    """The allowed number that is nearest to the wanted one, or one from inside a narrow range."""
    least = -math.inf if field.least is None else field.least
    most = math.inf if field.most is None else field.most
    if not least <= wanted <= most and math.isfinite(most - least):
        wanted = round(least + (most - least) * (abs(wanted) % 37 + 2) / 40, 2)
    number = min(max(wanted, least), most)
    step = field.step or (1 if field.kind == "int" else 0)
    if step:
        number = math.ceil(number / step) * step
        number -= step * (number > most)
    return int(number) if field.kind == "int" else round(number, 6)


def text_for(field: Field, nth: int, noun: str = "") -> str:
    words = snake_case(field.name).split("_")
    named = (samples for pattern, samples in _BY_NAME if any(re.fullmatch(pattern, word) for word in words))
    samples = _BY_KIND.get(field.kind) or next(named, None)
    text = samples[nth] if samples else f"{ADJECTIVES[nth]} {noun or ' '.join(words) or 'text'}"
    # A name is often one word by rule, as a tag's is.
    text = text.lower().replace(" ", "-") if words == ["name"] else text
    if field.kind in _BY_KIND and field.kind != "slug":
        return text
    options = [text, re.sub(r"\W", "", text).lower()]
    options += [
        matching_text(field.pattern, random.Random(seed + 20 * nth)) for seed in range(20) if field.pattern
    ]
    fitted = [
        each[: int(field.most or len(each))].strip().ljust(int(field.least or 0), "x") for each in options
    ]
    return next((each for each in fitted if _matches(field.pattern, each)), fitted[0])


def _matches(pattern: str, text: str) -> bool:
    try:
        return re.search(pattern, text) is not None
    except re.error:  # JSON Schema's expressions are not all Python's.
        return True
