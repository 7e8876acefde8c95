"""Writes a value in the test's own terms: `tag.name` and `payload["url"]`, and never a row's number."""

from __future__ import annotations

import datetime
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...cases.names import snake_case
from ...cases.spelling import Speller, Unspellable
from ...cases.values import quoted
from ..arranging.things import Thing, attributes_of
from ..session.project import Project, words_of
from ..session.script import Check

_IS_KEY = re.compile(r"(^|_)(id|pk|uuid)s?$")
_SECRET = re.compile(r"secret|token|password|api_key|csrf|(^|_)key$|hash")
#: Dates, times, versions and random names, which two runs in a row may well agree on.
VARIES = re.compile(
    r"\d:\d\d|\d+\.\d+\.\d|\d[-/.]\d\d?[-/.]\d|\bago\b|just now"
    r"|[0-9a-f]{8}-[0-9a-f]{4}|[0-9a-f]{16}|\b1[6-9]\d{8}"
    r"|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? \d"
    r"|\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
    rf"|\b(Today|Yesterday|{datetime.date.today().year})\b"
)
_SHORTEST = 3
_LONGEST = 120


class Terms:
    """Made before the act, while the things are as the test made them."""

    def __init__(
        self, project: Project, things: Sequence[Thing], scope: Mapping[str, Any], inputs: Mapping[str, str]
    ) -> None:
        """`inputs` has the expression for each passed value, by its name. The main thing comes first."""
        self.project = project
        private = [value for value in os.environ.values() if len(value) >= 8]
        self._speller = Speller(project.names, [*private, os.getcwd(), "pytest-of-"])
        #: Each thing, its attributes, and the statements that a check needs in order to name it.
        self.things: list[tuple[Thing, dict[str, Any], tuple[str, ...]]] = [
            (each, attributes_of(eval(each.name, dict(scope)), each.model), ()) for each in things
        ]
        self.inputs = {name: (text, eval(text, dict(scope))) for name, text in inputs.items()}

    def equal(self, left: str, value: Any, key: str = "", needs: tuple[str, ...] = ()) -> Check | None:
        """It is spare unless the value comes from the test itself."""
        if found := self.own(value, key):
            return Check(left, "==", found[0], (*needs, *found[1]))
        text = self.literal(value, key)
        operator = "is" if value is None or isinstance(value, bool) else "=="
        return Check(left, operator, text, needs, not self._is_input(value, key)) if text else None

    def _is_input(self, value: Any, key: str) -> bool:
        named = [given for name, (_, given) in self.inputs.items() if snake_case(name) == snake_case(key)]
        return any(str(given) == str(value) for given in named)

    def own(self, value: Any, key: str = "") -> tuple[str, tuple[str, ...]] | None:
        """The test's expression for it, and the statements that this needs."""
        name = snake_case(key)
        if model := self.project.model_of(type(value)):
            return self.thing_for(model, getattr(value, model.key), whole=True)
        if isinstance(value, bool) or value in (None, "") or not isinstance(value, (int, str, uuid.UUID)):
            return None
        is_number = isinstance(value, int) or str(value).isdigit()
        for given, (text, each) in self.inputs.items():
            is_related = snake_case(given) == name or (not is_number and len(str(value)) >= _SHORTEST)
            is_telling = not is_number or (_IS_KEY.search(name) and not text.isdigit())
            if each == value and is_related and is_telling:
                return text, ()
        # A bare `id` is likelier a new row's than an old one's.
        for thing, attributes, needs in sorted(self.things, key=lambda each: name == "id" and not each[2]):
            for attribute, each in sorted(attributes.items(), key=lambda pair: snake_case(pair[0]) != name):
                if (
                    not isinstance(each, (int, str, uuid.UUID))
                    or isinstance(each, bool)
                    or _plain(each) != _plain(value)
                ):
                    continue
                is_named = snake_case(attribute) == name
                is_its_key = attribute == thing.key and self._refers_to(name, thing)
                if (is_its_key or is_named and name != "id") if is_number else len(str(value)) >= _SHORTEST:
                    if type(each) is type(value) or isinstance(value, str):
                        text = thing.get(attribute)
                        return (text if type(each) is type(value) else f"str({text})"), needs
                    return f"{self.project.member('uuid', 'UUID')}({thing.get(attribute)})", needs
        return self.filled_in(value) if isinstance(value, str) else None

    def _refers_to(self, key: str, thing: Thing) -> bool:
        words = [word for word in words_of(key) if word not in ("id", "pk")]
        if words and not _IS_KEY.search(key) and words != key.split("_")[-1:]:
            return False
        is_person = bool(thing.model and thing.model.is_user)
        if not words:
            return not is_person or thing is self.things[0][0] and not any(needs for *_, needs in self.things)
        return words[-1] in words_of(thing.noun) or (
            is_person and words[-1] in ("owner", "author", "by", "creator")
        )

    def thing_for(self, model: Any, key: Any, whole: bool = False) -> tuple[str, tuple[str, ...]] | None:
        """The thing that is this row, or its key."""
        for thing, attributes, needs in self.things:
            if thing.model is model and _plain(attributes.get(thing.key or "")) == _plain(key):
                if whole:
                    return (thing.name, needs) if thing.is_row else None
                return thing.get(thing.key or ""), needs
        return None

    def filled_in(self, text: str) -> tuple[str, tuple[str, ...]] | None:
        """An f-string, for a text that holds a label of one of the things or a value that was made up."""
        known: list[tuple[Any, str, tuple[str, ...]]] = [
            (value, each, ()) for each, value in self.inputs.values() if each[0] not in "\"'"
        ]
        known += [
            (attributes[thing.label], thing.get(thing.label), needs)
            for thing, attributes, needs in self.things
            if thing.label
        ]
        for value, expression, needs in known:
            if isinstance(value, str) and len(value) > _SHORTEST and value in text:
                before, _, after = text.partition(value)
                if self.literal(before + after):
                    return formatted([before, expression, after]), needs
        return None

    def literal(self, value: Any, key: str = "") -> str | None:
        """None for a value that a test should not pin."""
        name = snake_case(key)
        if value is not None and (
            _IS_KEY.search(name) or (_SECRET.search(name) and not isinstance(value, bool))
        ):
            return None
        if (
            isinstance(value, (datetime.date, uuid.UUID, dict))
            or "{'" in str(value)
            or len(str(value)) > _LONGEST
        ):
            return None
        is_given = any(value == given for _, given in self.inputs.values())
        if VARIES.search(str(value)) and not is_given and not isinstance(value, datetime.time):
            return None
        with suppress(Unspellable):
            return self._speller.expected(value)
        return None


def _plain(value: Any) -> str:
    """SQLite keeps a UUID without its hyphens."""
    text = str(value)
    return text.replace("-", "") if len(text) == 36 else text


def formatted(parts: Sequence[str]) -> str:
    """An f-string of texts and expressions in turn, starting with a text."""
    if len(parts) == 1:
        return quoted(parts[0])
    escaped = [
        part.replace("{", "{{").replace("}", "}}") if at % 2 == 0 else f"\ue000{at}\ue000"
        for at, part in enumerate(parts)
    ]
    written = quoted("".join(escaped).replace("\ue000", "\0"))
    inner_quote = "'" if written[-1] == '"' else '"'
    return "f" + re.sub(
        r"\\x00(\d+)\\x00",
        lambda found: "{" + re.sub("[\"']", inner_quote, parts[int(found[1])]) + "}",
        written,
    )
