"""The parts that a test is put together from."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from whotests_frameworks.descriptions import Model

from ...cases.names import snake_case
from ...cases.values import quoted
from ..session.project import model_words

LABELS = ("name", "title", "subject", "label", "username", "slug", "content", "text", "message", "body")


@dataclass(eq=False)
class Thing:
    """An object that a test has, and how it gets it."""

    #: The expression for it.
    name: str
    lines: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()
    needs: tuple[Thing, ...] = ()
    model: Model | None = None
    #: Its plain attributes, as they were seen once.
    attributes: Mapping[str, Any] = field(default_factory=dict)
    #: It is a row of `model` itself, and not a schema or JSON that stands for one.
    is_row: bool = False
    is_dict: bool = False

    def get(self, attribute: str) -> str:
        return f"{self.name}[{quoted(attribute)}]" if self.is_dict else f"{self.name}.{attribute}"

    def attribute(self, *names: str) -> str | None:
        """The first of these that it has, in its own spelling."""
        own = {snake_case(name): name for name, value in self.attributes.items() if value not in (None, "")}
        return next((own[snake_case(name)] for name in names if snake_case(name) in own), None)

    @property
    def key(self) -> str | None:
        return self.attribute(self.model.key if self.model else "id", "id", f"{self.noun}_id", "slug")

    @property
    def label(self) -> str | None:
        return self.attribute(*LABELS)

    @property
    def noun(self) -> str:
        return noun_of(self.model) if self.model else snake_case(self.name).removeprefix("self_")


class Given(NamedTuple):
    """An expression, and the things that it needs."""

    text: str
    things: tuple[Thing, ...] = ()


@dataclass(eq=False)
class Identity:
    """A way to be somebody. It has at least one of `user`, `headers`, `client` and `log_in`."""

    name: str
    user: Thing | None = None
    headers: str = ""
    #: A fixture that gives a client which is logged in.
    client: str = ""
    #: A statement that logs the test's client in. `pass` when `setUp` has done it.
    log_in: str = ""
    fixtures: tuple[str, ...] = ()
    is_privileged: bool = False


def user_of(identity: Identity | None) -> Thing | None:
    return identity.user if identity else None


def noun_of(model: Model) -> str:
    """`bundle` for `BookmarkBundle`, and `shopping_list` for `ShoppingListModel`."""
    words = model_words(model)
    is_vague = hasattr(builtins, words[-1]) or words[-1] in ("item", "line", "entry", "read", "setting")
    return "_".join(words[-1 - is_vague :])


def in_order(things: Iterable[Thing | None]) -> list[Thing]:
    """Each once, after those that it needs."""
    found: dict[str, Thing] = {}
    for thing in filter(None, things):
        for each in (*in_order(thing.needs), thing):
            found.setdefault(each.name, each)
    return list(found.values())


def attributes_of(value: Any, model: Model | None) -> dict[str, Any]:
    """What can be read of an object without loading others."""
    if isinstance(value, dict):
        return {name: each for name, each in value.items() if isinstance(name, str)}
    if model and isinstance(value, model.cls):
        names = [each.column or each.name for each in model.fields]
    else:
        properties = [name for name, each in vars(type(value)).items() if isinstance(each, property)]
        names = [*getattr(value, "__dict__", ()), *getattr(value, "_fields", ()), *properties]
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}
