"""Calls a function that takes rows or a session, or that uses the database."""

from __future__ import annotations

import ast
import inspect
import traceback
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from whotests_frameworks.adapters import part
from whotests_frameworks.descriptions import Field, Model

from ...cases.names import snake_case
from ...cases.probes import last_name
from ...cases.shapes import Annotations, Shape
from ...inputs.fields import FIRST, NEW, SECOND
from ..arranging.reading import Definition, compared_with, names_in
from ..arranging.things import Given, Thing, in_order, noun_of
from ..asserting.terms import Terms
from ..asserting.values import checks_of
from ..session.project import Project, words_of
from ..session.runner import Scope
from ..session.script import Check, Script, indented
from .application import Cast
from .states import known_values, models_in, other_states, sorts
from .trials import ALLOWED, MISSING, Candidate, Scenario, Trials
from .view_inputs import missing

_SESSION_NAMES = ("session", "db", "db_session")
_KINDS = {"str": "text", "int": "int", "float": "float", "bool": "bool"}
_CLASS_KINDS = {
    "Decimal": "decimal",
    "date": "date",
    "datetime": "datetime",
    "UUID": "uuid",
    "timedelta": "duration",
}
_LOOKUP_ERRORS = ("DoesNotExist", "NoResultFound", "Http404")
_MOST_CHECKS = 4


class Function:
    """Also finds its own scenarios."""

    def __init__(
        self, project: Project, definition: Definition, reach: list[Definition], module: Any
    ) -> None:
        self._project, self.definition, self.reach = project, definition, reach
        self._module, self._annotations = module, Annotations()
        names = definition.name.split("::")
        self._class = getattr(module, names[0], None) if len(names) == 2 else None
        self._member = inspect.getattr_static(self._class or module, names[-1], None)
        self._own_model = project.model_of(self._class)
        self._function = getattr(self._member, "fget", None) or getattr(
            self._member, "__func__", self._member
        )
        self._is_bound = bool(self._class) and not isinstance(self._member, (staticmethod, classmethod))
        self.models = list(dict.fromkeys(filter(None, [self._own_model, *models_in(project, reach)])))
        self.target = self
        self.main: Candidate | None = None
        self.notes: list[str] = []

    def _parameters(self, function: Any, skip: bool) -> list[tuple[inspect.Parameter, Shape]]:
        given = [
            each
            for each in inspect.signature(function).parameters.values()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        shapes = [
            self._annotations.shape(
                each.annotation if each.annotation is not each.empty else object, self._module.__name__
            )
            for each in given
        ]
        plain = [
            next((one for one in each.of if one.kind != "none"), each) if each.kind == "union" else each
            for each in shapes
        ]
        return list(zip(given, plain))[skip:]

    @property
    def parameters(self) -> list[tuple[inspect.Parameter, Shape]]:
        return self._parameters(
            self._function, bool(self._class) and not isinstance(self._member, staticmethod)
        )

    def uses_database(self) -> bool:
        """Views and their parts are not for this."""
        node, name = self.definition.node, self.definition.name.split("::")[-1]
        is_public = not name.startswith("_") or name == "__str__"
        if not (is_public and isinstance(node, ast.FunctionDef) and inspect.isfunction(self._function)):
            return False
        if "request" in names_in(self.reach[:1]) or any(
            each.name == "request" for each, _ in self.parameters
        ):
            return False
        every = [*self.parameters, *self._constructor()]
        if (
            self._is_bound
            and not self._own_model
            and not any(self._is_session(*each) for each in self._constructor())
        ):
            return False
        return bool(self.models) or any(self._is_session(*each) or self._model_for(*each) for each in every)

    def _constructor(self) -> list[tuple[inspect.Parameter, Shape]]:
        constructor = inspect.getattr_static(self._class, "__init__")
        is_needed = self._is_bound and not self._own_model and inspect.isfunction(constructor)
        return self._parameters(constructor, True) if is_needed else []

    def _is_session(self, parameter: inspect.Parameter, shape: Shape) -> bool:
        orm = self._project.orm
        is_named = shape.kind == "any" and parameter.name in _SESSION_NAMES and orm.NEEDS_SESSION
        return bool(is_named or (shape.kind == "instance" and orm.is_session(shape.data)))

    def _model_for(self, parameter: inspect.Parameter, shape: Shape) -> Model | None:
        if shape.kind in ("list", "iterable"):
            return self._model_for(parameter, shape.of[0])
        named = self._project.model_named(parameter.name) if shape.kind == "any" else None
        is_exact = named and words_of(parameter.name)[-1] == words_of(noun_of(named))[-1]
        return named if is_exact else self._project.model_of(shape.data)

    def prepare(self, cast: Cast, trials: Trials) -> None:
        self._cast, self._trials, self._objects = cast, trials, cast.objects

    def begin(self) -> Candidate | None:
        scenario = Scenario()
        if self._own_model and self._is_bound:
            thing = self._thing(self._own_model, scenario)
            if not thing:
                return None
            scenario = Scenario(arguments=(("self", Given(thing.name, (thing,))),))
        every = [
            *((f"self.{each.name}", each, shape) for each, shape in self._constructor()),
            *((each.name, each, shape) for each, shape in self.parameters),
        ]
        wanted = [each for each in every if each[1].default is each[1].empty or self._is_session(*each[1:])]
        for is_row in (True, False):
            for name, parameter, shape in (
                each for each in wanted if bool(self._model_for(*each[1:])) == is_row
            ):
                values = self._values(parameter, shape, scenario)
                if not values:
                    return None
                scenario = replace(scenario, arguments=(*scenario.arguments, (name, values[0][1])))
            scenario = self._with_subjects(scenario) if is_row else scenario
        self.main = self._observe(scenario, None)
        return self.main

    def _thing(self, model: Model, scenario: Scenario, nth: int = FIRST) -> Thing | None:
        things = scenario.all_things()
        own = [each for each in things if each.model is model]
        values = known_values(self._objects, model, self.reach, nth)
        return (
            own[nth]
            if len(own) > nth
            else self._objects.get(model, None, nth=nth, others=things, values=values)
        )

    def _with_subjects(self, scenario: Scenario) -> Scenario:
        """Rows for its queries to find, and the children of the rows that it is given."""
        project, given = self._project, {each.model for each in scenario.all_things()}
        by_key = {
            project.model_named(each.name)
            for each, _ in self.parameters
            if each.name.endswith(("_id", "_pk"))
        }
        named = filter(
            None, (project.model_named(name) for name in names_in(self.reach) if name.endswith(("s", "_set")))
        )
        children = [
            each
            for each in named
            if any(project.model_of(field.target) in given for field in each.fields if field.target)
        ]
        is_read = {
            "filter",
            "filter_by",
            "query",
            "select",
            "all",
            "get",
            "exclude",
            "aggregate",
            "count",
            "get_or_create",
        } & set(names_in(self.reach))
        for model in [
            each
            for each in dict.fromkeys([*self.models * bool(is_read), *children])
            if each not in given | by_key
        ][:2]:
            for nth in (FIRST, SECOND, NEW)[: 2 + sorts(self.reach)]:
                scenario = replace(
                    scenario, things=tuple(in_order([*scenario.things, self._thing(model, scenario, nth)]))
                )
        return scenario

    def _values(
        self, parameter: inspect.Parameter, shape: Shape, scenario: Scenario
    ) -> list[tuple[str, Given]]:
        """The likeliest first, each with a word for the test's name."""
        project, name, samples = self._project, parameter.name, self._objects.samples
        if self._is_session(parameter, shape):
            return [("", Given(project.session))] * bool(project.session)
        if model := self._model_for(parameter, shape):
            is_many = shape.kind in ("list", "iterable") or (
                shape.kind == "any" and name.endswith("s") and not noun_of(model).endswith("s")
            )
            taken = sum(
                each.model is model
                for key, given in scenario.arguments
                if key != name
                for each in given.things
            )
            things = tuple(
                filter(
                    None,
                    (
                        self._thing(model, scenario, nth)
                        for nth in ((FIRST, SECOND) if is_many else (min(taken, SECOND),))
                    ),
                )
            )
            text = ", ".join(each.name for each in things)
            other = None if is_many or not self.main else self._thing(model, scenario, SECOND)
            others = (
                [(f"no_{name}", Given("[]"))]
                if is_many
                else [(f"another_{name}", Given(other.name, (other,)))]
                if other
                else []
            )
            return [("", Given(f"[{text}]" if is_many else text, things)), *others] * bool(things)
        schemas = part("pydantic", "schemas")
        if schemas and (fields := schemas.fields_of(shape.data)) is not None:
            given = [each for each in fields if each.required] or fields[:1]
            parts = {
                each.name: self._of_row(each.name, scenario) if each.name.endswith("_id") else None
                for each in given
            }
            texts = [
                f"{each.name}={(parts[each.name] or Given(samples.of(each, NEW))).text}" for each in given
            ]
            with suppress(LookupError):
                return [
                    (
                        "",
                        Given(
                            f"{project.name_of(shape.data)}({', '.join(texts)})",
                            tuple(thing for each in parts.values() if each for thing in each.things),
                        ),
                    )
                ]
        if shape.kind == "choice":
            return [
                (f"{name}_{getattr(each, 'name', each)}", Given(samples.constant(each)))
                for each in shape.data
            ]
        column = next(filter(None, (each.field(name) for each in self.models)), None)
        kind = _KINDS.get(shape.kind) or _CLASS_KINDS.get(getattr(shape.data, "__name__", ""))
        constants = [*compared_with(self.reach, lambda side: last_name(side) == name)]
        if not kind and shape.kind != "any":
            return []
        is_number = any(type(each) in (int, float) for each in (*constants, parameter.default)) or bool(
            {"limit", "amount", "count", "total", "quantity"} & set(words_of(name))
        )
        field = (
            column
            if column and not column.target
            else Field(
                name,
                kind or ("bool" if isinstance(parameter.default, bool) else "int" if is_number else "text"),
                default=parameter.default,
            )
        )
        values = [(f"new_{name}" if field.kind == "text" else name, Given(samples.of(field, NEW)))]
        if field.kind in ("int", "float", "decimal") and not field.choices:
            near = [each + step for each in constants if type(each) in (int, float) for step in (0, 1, -1)]
            used = names_in(self.reach)
            held = sorted(
                {
                    each
                    for thing in scenario.things
                    for key, each in thing.attributes.items()
                    if key in used and type(each) is int and key != thing.key and not key.endswith("_id")
                }
            )
            between = [(held[0] + held[-1]) // 2] if len(held) > 1 else [15]
            values = [
                (f"{name}_{each}", Given(str(each)))
                for each in dict.fromkeys([*between, *near, *held, 1, 0, 30])
            ]
        elif field.kind == "bool":
            values += [(f"not_{name}", Given(str(values[0][1].text != "True")))]
        else:
            values += [
                (f"{name}_{each}", Given(samples.constant(each))) for each in (*field.choices, *constants)
            ]
        own = self._of_row(name, scenario)
        if own:
            values.insert(
                0 if name.endswith(("id", "pk")) or not {"create", "add"} & set(names_in(self.reach)) else 1,
                (f"existing_{name}", own),
            )
        return values

    def _of_row(self, name: str, scenario: Scenario) -> Given | None:
        """`order_id` is the key of an order, and `email` may be a user's."""
        model = self._project.model_named(name) if name.endswith(("_id", "_pk")) else None
        thing = model and self._thing(model, scenario)
        if thing:
            return Given(thing.get(thing.key or ""), (thing,))
        holders = [
            each for each in reversed(scenario.all_things()) if each.attribute(name.replace("pk", "id"))
        ]
        holder = min(
            holders,
            key=lambda each: (each.model not in self.models, each.name.startswith("second")),
            default=None,
        )
        return (
            Given(holder.get(holder.attribute(name.replace("pk", "id")) or ""), (holder,)) if holder else None
        )

    def _observe(self, scenario: Scenario, parent: Candidate | None) -> Candidate:
        made = self._trials.observe(self, scenario, parent)
        error = made.outcome.error
        if error and made.has_acted and not scenario.raises and self._is_deliberate(error):
            with suppress(LookupError):
                self._trials.all.remove(made)
                return self._trials.observe(self, replace(scenario, raises=self._raises(error)), parent)
        return made

    def _is_deliberate(self, error: BaseException) -> bool:
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        raises = {
            node.lineno for each in self.reach for node in ast.walk(each.node) if isinstance(node, ast.Raise)
        }
        return type(error).__name__ in _LOOKUP_ERRORS or (
            frame.f_globals is vars(self._module) and line in raises
        )

    def _raises(self, error: BaseException) -> str:
        name, message = self._project.name_of(type(error)), str(error)
        if self._cast.style.classes:
            return f"self.assertRaises({name})"
        words = message.partition(":")[0].rstrip(".")
        is_plain = words.replace(" ", "").isalpha() and type(error).__name__ not in _LOOKUP_ERRORS
        return f'pytest.raises({name}, match="{words}")' if is_plain else f"pytest.raises({name})"

    def variants(self, parent: Candidate, _lines: set[int]) -> Iterator[Candidate]:
        scenario = replace(parent.scenario, raises="")
        for parameter, shape in self.parameters if len(scenario.details) < 2 else []:
            given = dict(scenario.arguments)
            for word, value in self._values(parameter, shape, scenario)[:7]:
                if word and value.text != given.get(parameter.name, Given("")).text:
                    arguments = tuple({**given, parameter.name: value}.items())
                    yield self._observe(scenario.varied(f"with_{word}", arguments=arguments), parent)
        if parent is self.main and scenario.things:
            yield self._observe(scenario.varied("when_empty", things=()), parent)
        for each in other_states(self._project, self._objects, self.reach, scenario):
            yield self._observe(each, parent)

    def refusals(self, main: Candidate | None, roles: Container[str]) -> Iterator[Candidate]:
        for name, given in main.scenario.arguments if main and MISSING in roles else ():
            if main and name.endswith(("id", "pk")) and (gone := missing(given)):
                arguments = tuple({**dict(main.scenario.arguments), name: gone}.items())
                scenario = replace(main.scenario, raises="", details=(), role=MISSING, arguments=arguments)
                yield self._observe(scenario.varied(f"with_missing_{gone.things[0].noun}"), main)

    def script(self, scenario: Scenario) -> Script:
        project, name = self._project, self.definition.name.split("::")[-1]
        given = {key: each.text for key, each in scenario.arguments}
        callee = project.name_of(self._class) if self._class else project.member(self._module.__name__, name)
        if self._is_bound:
            callee = given.get("self") or f"{callee}({_listed(self._constructor(), given, 'self.')})"
        call = f"{callee}.{name}" if self._class else callee
        call += "" if isinstance(self._member, property) else f"({_listed(self.parameters, given)})"
        call = f"str({callee})" if name == "__str__" else call
        act = [f"with {scenario.raises}:", *indented([call])] if scenario.raises else [f"result = {call}"]
        return self._cast.style.script([*scenario.all_things()], arrange=scenario.changes, act=tuple(act))

    def inputs(self, scenario: Scenario) -> Mapping[str, str]:
        given = {
            name: each.text
            for name, each in scenario.arguments
            if not each.things and each.text != self._project.session
        }
        with_keywords = [
            node for text in given.values() if isinstance(node := ast.parse(text, mode="eval").body, ast.Call)
        ]
        inner = {
            each.arg or "": ast.unparse(each.value).replace("'", '"')
            for node in with_keywords
            for each in node.keywords
        }
        return {**given, **inner}

    def checks(self, scenario: Scenario, terms: Terms, scope: Scope) -> list[Check]:
        if scenario.raises:
            return []
        result = scope["result"]
        checks = (
            []
            if result is None and not _returns_values(self.definition)
            else checks_of(terms, "result", result)
        )
        wanted = ([each for each in checks if not each.is_spare] or checks)[:_MOST_CHECKS]
        return [each._replace(is_spare=each not in wanted) for each in checks]

    def name(self, candidate: Candidate) -> tuple[str, str]:
        scenario, effect = candidate.scenario, next(iter(candidate.effects), None)
        what = (
            "raises"
            if scenario.raises
            else f"{effect.verb}_{noun_of(effect.model)}"
            if effect and not scenario.details
            else ""
        )
        first, *rest = map(snake_case, self.definition.name.split("::"))
        return first, snake_case(
            "_".join([*rest, what if scenario.role == ALLOWED else "", *scenario.details[-2:]])
        )


def _listed(
    parameters: list[tuple[inspect.Parameter, Shape]], given: Mapping[str, str], prefix: str = ""
) -> str:
    return ", ".join(
        ("" if each.default is each.empty and each.kind != each.KEYWORD_ONLY else f"{each.name}=")
        + given[prefix + each.name]
        for each, _ in parameters
        if prefix + each.name in given
    )


def _returns_values(definition: Definition) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(definition.node))
