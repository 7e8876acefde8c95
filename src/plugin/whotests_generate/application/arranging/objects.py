"""Gets a test an object of a model: from `setUp`, a fixture, a helper, a factory, or last from the ORM."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from whotests_frameworks.descriptions import Field, Model

from ...cases.names import free_name
from ...inputs.fields import FIRST, Samples
from ..session.project import model_words, source_of, words_of
from .style import Style
from .things import LABELS, Given, Identity, Thing, attributes_of, in_order, noun_of, user_of

_MAKER = re.compile(r"(^|_)(setup|create|make|add|new|build|factory|given)(_|$)")
_OWNER_NAMES = ("user", "owner", "author", "creator", "created_by")
_DEEPEST = 4


class Objects:
    """Each way is tried once, by running it."""

    def __init__(self, style: Style) -> None:
        self._style, self._project = style, style.project
        self.samples = Samples(self._project.names, as_objects=True)
        self._seen: dict[object, Any] = {}
        self._depth = 0

    def get(self, model: Model, owner: Identity | None, **options: Any) -> Thing | None:
        return next(self.ways(model, owner, **options), None)

    def ways(
        self,
        model: Model,
        owner: Identity | None,
        *,
        nth: int = FIRST,
        others: Sequence[Thing] = (),
        values: Mapping[str, str] | None = None,
        variable: str = "",
        by_request: Callable[[], Thing | None] = lambda: None,
    ) -> Iterator[Thing]:
        """It refers to `others` where it can. `values` are for the ways that take arguments."""
        noun = noun_of(model)
        taken = {*self._project.names.scope, *self._project.fixtures, "client", "url", "payload", "response"}
        prefix = ("", "second_", "third_")[nth]
        variable = variable or free_name(
            prefix + noun, taken if self._project.own_fixtures else taken - {noun}
        )
        if nth == FIRST:
            yield from self._existing(model, owner)
        if self._depth >= _DEEPEST:
            return
        wanted = {**self._label(model, nth), **(values or {})}
        for callee, function, fixtures in self._makers(model):
            arguments = self._arguments(function, model, owner, nth, others, wanted)
            if arguments is not None:
                line = f"{variable} = {callee}({_keywords(arguments)})"
                yield from self._tried(Thing(variable, (line,), fixtures, _needs(arguments), model), owner)
        if nth == FIRST and (made := by_request()):
            yield made
        else:
            yield from self._by_orm(model, owner, nth, others, wanted, variable)

    def of_fixture(self, name: str, model: Model | None = None) -> Thing | None:
        value = self._look(Thing(name, fixtures=(name,), model=model), None)
        return value if isinstance(value, Thing) else None

    @cached_property
    def from_set_up(self) -> list[Thing]:
        """The rows that the base class leaves on `self`."""

        def rows(scope: dict[str, Any]) -> list[Thing]:
            names = [
                *vars(scope["self"]),
                *(name for cls in type(scope["self"]).__mro__[:3] for name in vars(cls)),
            ]
            values = {name: getattr(scope["self"], name) for name in names if not name.startswith("_")}
            things = [self._described(Thing(f"self.{name}"), each) for name, each in values.items()]
            return [each for each in things if each.is_row]

        return (self._style.classes and self._project.look(self._style.script([]), rows)) or []

    def _existing(self, model: Model, owner: Identity | None) -> Iterator[Thing]:
        if self._style.classes:
            yield from (each for each in self.from_set_up if each.model is model)
            return
        own = model_words(model)

        def distance(name: str) -> tuple[bool, int]:
            return not name.endswith(own[-1]), len(set(words_of(name)) - set(own))

        named = [name for name in self._project.own_fixtures if self._suits(name, model)]
        for name in sorted(named, key=distance)[:3]:
            thing = None if _MAKER.search(name) else self.of_fixture(name, model)
            if thing and thing.model is model and thing.key:
                yield thing

    def _suits(self, name: str, model: Model, function: Any = None) -> bool:
        function = function or self._project.fixtures[name].func
        returned = str(getattr(function, "__annotations__", {}).get("return", ""))
        if re.search(rf"\b{model.cls.__name__}\b(?!\])", returned):
            return True
        named = self._project.model_named(_MAKER.sub("_", name))
        built = re.search(rf"\b{model.cls.__name__}(Factory)?(\(|\.objects\.create)", source_of(function))
        return named is model or (named is None and bool(built))

    def _makers(self, model: Model) -> Iterator[tuple[str, Any, tuple[str, ...]]]:
        """What to call, the function whose parameters it takes, and the fixtures that it needs."""
        project = self._project
        for name, method in self._style.methods().items():
            if _MAKER.search(name) and self._suits(name, model, method):
                yield f"self.{name}", method.__get__(self), ()
        for name in [] if self._style.classes else project.own_fixtures:
            if _MAKER.search(name) and self._suits(name, model):
                value = self._look(Thing(name, fixtures=(name,)), None)
                if callable(value):
                    yield name, value, (name,)
        for each in project.support:
            with suppress(LookupError):
                if (
                    getattr(getattr(each, "_meta", None), "model", None) is model.cls
                    or _is_maker(each)
                    and self._suits(each.__name__, model, each)
                ):
                    yield project.name_of(each), each, ()

    def _label(self, model: Model, nth: int) -> dict[str, str]:
        """A known name keeps the order of a list, and can be looked for in a page."""
        label = next(filter(None, map(model.field, LABELS[:4])), None)
        if not label or label.kind != "text" or model.is_user or not self._project.is_isolated:
            return {}
        return {label.name: self.samples.of(label, nth, noun_of(model).split("_")[-1])}

    def _arguments(
        self,
        function: Any,
        model: Model,
        owner: Identity | None,
        nth: int,
        others: Sequence[Thing],
        wanted: Mapping[str, str],
    ) -> dict[str, Given] | None:
        """None when it needs something that cannot be had."""
        is_factory = inspect.isclass(function)
        parameters = {} if is_factory else inspect.signature(function).parameters
        takes_any = is_factory or any(each.kind == each.VAR_KEYWORD for each in parameters.values())
        declared = getattr(getattr(function, "_meta", None), "declarations", {})
        arguments: dict[str, Given] = {}
        for name, parameter in parameters.items():
            is_required = parameter.default is parameter.empty and parameter.kind < parameter.VAR_KEYWORD
            if parameter.kind == parameter.VAR_POSITIONAL:
                continue
            field = model.field(name) or self._field_for(name)
            if name in self._project.session_fixtures or (name in ("session", "db") and is_required):
                arguments[name] = Given(self._project.session)
            elif field.target and (given := self._reference(field, owner, others, is_required)):
                arguments[name] = _referring_to(given, name.endswith("_id"))
            elif is_required:
                if field.target:
                    return None
                arguments[name] = Given(self.samples.of(field, nth))
        for field in model.fields if takes_any else ():
            name = field.name if field.name in declared else field.name.removesuffix("_id")
            if (
                field.target
                and name not in arguments
                and (given := self._reference(field, owner, others, False))
            ):
                arguments[name] = _referring_to(given, name.endswith("_id"))
        arguments.update(
            {name: Given(text) for name, text in wanted.items() if takes_any or name in parameters}
        )
        return arguments

    def _field_for(self, name: str) -> Field:
        user = next((each for each in self._project.models if each.is_user), None)
        model = user if name in _OWNER_NAMES else self._project.model_named(name)
        is_one = model and words_of(name) == name.split("_") and not name.endswith(("name", "type", "file"))
        return Field(name, target=model.cls if model and is_one else None)

    def _reference(
        self, field: Field, owner: Identity | None, others: Sequence[Thing], is_required: bool
    ) -> Thing | None:
        target = self._project.model_of(field.target)
        known = in_order([user_of(owner), *others])
        found = next((each for each in known if each.model is target and each.key), None)
        if found or not is_required or not target:
            return found
        self._depth += 1
        try:
            return self.get(target, owner, others=others)
        finally:
            self._depth -= 1

    def _by_orm(
        self,
        model: Model,
        owner: Identity | None,
        nth: int,
        others: Sequence[Thing],
        wanted: Mapping[str, str],
        variable: str,
    ) -> Iterator[Thing]:
        project, arguments = self._project, {}
        for field in model.fields:
            own = owner and owner.user and field.column and owner.user.attribute(field.column)
            if field.target:
                is_parent = field.target is not model.cls
                given = is_parent and self._reference(field, owner, others, field.required and not own)
                if given:
                    by_key = field.name == field.column
                    arguments[field.name] = _referring_to(given, by_key)
                elif own and owner and owner.user and is_parent:
                    arguments[field.column] = Given(owner.user.get(own), (owner.user,))
            elif field.name in wanted:
                arguments[field.name] = Given(wanted[field.name])
            elif field.name == model.key and not project.has_database and field.kind == "int":
                arguments[field.name] = Given(str(nth + 1))
            elif field.required and not (model.is_user and field.name == "password" and project.orm.FIXTURE):
                arguments[field.name] = Given(self.samples.of(field, nth))
        with suppress(LookupError):
            fixtures = ("django_user_model",) * (model.is_user and not self._style.classes)
            fixtures = tuple(each for each in fixtures if each in project.fixtures)
            name = fixtures[0] if fixtures else project.name_of(model.cls)
            lines = project.orm.create(model, name, variable, _keywords(arguments), project.session)
            # Without a session, an object that is not saved will do for a function that only reads it.
            lines = lines if project.has_database else lines[:1]
            yield from self._tried(Thing(variable, tuple(lines), fixtures, _needs(arguments), model), owner)

    def _tried(self, thing: Thing, owner: Identity | None) -> Iterator[Thing]:
        made = self._look(thing, owner)
        if isinstance(made, Thing) and made.model is thing.model and made.key:
            yield made

    def described(self, thing: Thing) -> Thing | None:
        """The thing with its attributes. None when a test cannot make it."""
        made = self._look(thing, None)
        return made if isinstance(made, Thing) else None

    def _look(self, thing: Thing, owner: Identity | None) -> Any:
        """A function is given as itself."""

        def read(scope: dict[str, Any]) -> Any:
            value = eval(thing.name, scope)
            is_function = inspect.isroutine(value) or inspect.isclass(value)
            return value if is_function else self._described(thing, value)

        script = self._style.script([user_of(owner), thing])
        if script not in self._seen:
            self._seen[script] = self._project.look(script, read)
        return self._seen[script]

    def _described(self, thing: Thing, value: Any) -> Thing:
        model = self._project.model_of(type(value))
        attributes = attributes_of(value, model)
        is_dict = isinstance(value, dict)
        return replace(
            thing, model=model or thing.model, attributes=attributes, is_row=bool(model), is_dict=is_dict
        )


def _is_maker(thing: Any) -> bool:
    return inspect.isfunction(thing) and bool(_MAKER.search(thing.__name__))


def _referring_to(thing: Thing, by_key: bool) -> Given:
    return Given(thing.get(thing.key or "") if by_key else thing.name, (thing,))


def _keywords(arguments: Mapping[str, Given]) -> str:
    return ", ".join(f"{name}={given.text}" for name, given in arguments.items())


def _needs(arguments: Mapping[str, Given]) -> tuple[Thing, ...]:
    return tuple(thing for given in arguments.values() for thing in given.things)
