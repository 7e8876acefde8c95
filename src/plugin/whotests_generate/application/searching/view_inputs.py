"""Values for a request: the objects in its path, the fields of its form, and the keys that its view reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from whotests_frameworks.descriptions import Field, Model

from ...cases.names import snake_case
from ...cases.values import quoted
from ...inputs.fields import FIRST, NEW, SECOND, Samples, text_for
from ..arranging.reading import Key, names_in
from ..arranging.things import LABELS, Given, Identity, Thing, in_order, user_of
from ..session.project import words_of
from .requests import View
from .states import known_values, sorts
from .trials import Scenario, Values

_GENERIC = ("id", "pk", "slug", "uuid", "item_id", "obj_id", "object_id", "key", "name")
_SEARCH = re.compile(r"(^|_)(search|q|query|term|filter|keyword)s?$")
_COUNT = re.compile(r"(^|_)(page|position|limit|offset|count|size|quantity|qty|amount|total|price|index)$")
_PLAIN_KINDS = ("text", "url", "email", "slug", "int", "float", "decimal")
_MISSING_UUID = '"00000000-0000-4000-8000-000000000000"'
_MOST_OPTIONAL = 3


class ViewInputs:
    def __init__(
        self,
        view: View,
        by_request: Callable[[str, Identity | None, Sequence[Thing]], Thing | None],
        nth: int,
    ) -> None:
        """`by_request` makes a thing with a POST to a path. `nth` chooses among the samples."""
        self._view, self._project, self._objects = view, view.project, view.cast.objects
        self._by_request, self._nth = by_request, nth
        self._samples = Samples(self._project.names, as_objects=False)

    def paths(self, owner: Identity | None, done: Values = ()) -> Iterator[Values]:
        """Ways to fill the path's parameters in."""
        if len(done) == len(self._view.route.parameters):
            yield done
            return
        field = self._view.route.parameters[len(done)]
        others = [thing for _, each in done for thing in each.things]
        for given in islice(self._for_path(field, owner, others), 2):
            yield from self.paths(owner, (*done, (field.name, given)))

    def _for_path(self, field: Field, owner: Identity | None, others: list[Thing]) -> Iterator[Given]:
        view, project, name = self._view, self._project, field.name
        if field.choices:
            yield Given(self._samples.of(field, FIRST))
            return
        prefix = view.route.path.partition(f"{{{name}}}")[0]
        place = "_".join([part for part in prefix.split("/") if "{" not in part and part][-2:])
        guesses = [
            None if name in _GENERIC else project.model_named(name),
            project.model_of(view.route.model),
        ]
        guesses += [project.model_named(place), *view.models]
        guesses += [each for each in project.models if each.is_user and name == "username"]
        model = next(filter(None, guesses), None)
        if name == "slug" and others and others[-1].model is model:
            yield Given(others[-1].get(name) if others[-1].attribute(name) else '"slug"', (others[-1],))
            return
        for thing in self._things(model, owner, others, prefix):
            own = name.removeprefix(f"{thing.noun}_")
            attribute = thing.attribute(name, own) if own not in ("id", "pk") else None
            if attribute or (
                thing.key and (field.kind != "text" or re.search(r"(^|_)(id|pk|uuid|slug|key)$", name))
            ):
                yield Given(thing.get(attribute or thing.key or ""), (thing,))
        yield Given(self._samples.of(field, FIRST) if field.kind != "text" else '"example"')

    def _things(
        self, model: Model | None, owner: Identity | None, others: Sequence[Thing], prefix: str
    ) -> Iterator[Thing]:
        def by_request() -> Thing | None:
            return self._by_request(prefix, owner, others)

        if model and model.is_user and owner and owner.user:
            # A view that changes a user is for somebody else, where the caller has the right to.
            if owner.is_privileged:
                yield from filter(
                    None,
                    (
                        each.user
                        for each in islice(self._view.cast.identities.ordinary(), 1)
                        if self._project.is_isolated and each.user and not each.user.name.startswith("self.")
                    ),
                )
            yield from [owner.user] * (self._project.is_isolated or self._view.route.method == "GET")
        if model and self._project.has_database:
            values = known_values(self._objects, model, self._view.reach, FIRST)
            yield from self._objects.ways(model, owner, others=others, values=values, by_request=by_request)
        elif made := by_request():
            yield made

    def thing(self, model: Model, scenario: Scenario, nth: int = FIRST) -> Thing | None:
        """One that the scenario has already, or a new one."""
        things = scenario.all_things()
        own = [each for each in things if each.model is model]
        if len(own) > nth:
            return own[nth]
        if nth == FIRST:
            prefix = (
                self._view.route.path
                if model is self._view.model and self._view.route.method == "GET"
                else ""
            )
            return next(self._things(model, scenario.owner, things, prefix), None)
        if not self._project.has_database:
            return None
        values = known_values(self._objects, model, self._view.reach, nth)
        return self._objects.get(model, scenario.owner, nth=nth, others=things, values=values)

    def with_subjects(self, scenario: Scenario) -> Scenario:
        """Adds what a page may list. Several of the first kind show their order."""
        view = self._view
        for at, model in enumerate([each for each in view.models if not each.is_user][:2]):
            is_list = at == 0 and not scenario.arguments
            for nth in (FIRST, SECOND, NEW)[: 1 + is_list + (is_list and sorts(view.reach))]:
                thing = self.thing(model, scenario, nth)
                scenario = replace(scenario, things=tuple(in_order([*scenario.things, thing])))
        return scenario

    def for_key(self, key: Key, scenario: Scenario) -> list[tuple[str, Given]]:
        """Each value, with a word for the test's name."""
        options = [
            (f"{key.name}_{each}", Given(self._samples.constant(each)))
            for each in key.constants[:5]
            if each != ""
        ]
        model = self._project.model_named(key.name) or self._project.model_named(key.variable or key.name)
        is_number = key.is_number or bool(_COUNT.search(key.name))
        if _SEARCH.search(key.name) and not options:
            named = [
                each
                for each in scenario.all_things()
                if each.label and not (each.model and each.model.is_user)
            ]
            options += [(key.name, Given(each.get(each.label or ""), (each,))) for each in named[:1]]
        elif model and not options and not _COUNT.search(key.name) and (thing := self.thing(model, scenario)):
            attribute = thing.attribute(key.name, words_of(key.name)[-1]) or thing.key or ""
            options.append((key.name, Given(thing.get(attribute), (thing,))))
        if is_number and not (model and options):
            near = [each + step for each in key.constants if type(each) is int for step in (1, -1)]
            options += [
                (f"{key.name}_{each}" if near else key.name, Given(str(each))) for each in near or [2]
            ]
        if not options or (key.constants and not is_number and key.place != "query"):
            options.append((key.name, self.for_field(Field(key.name), scenario)[0]))
        return [
            (word, each._replace(text=f"[{each.text}]") if key.is_list else each) for word, each in options
        ]

    def filled(
        self, fields: Sequence[Field], scenario: Scenario, with_optional: bool
    ) -> dict[str, list[Given]]:
        """For each field that is given, its values in the order in which to try them."""
        named = {*LABELS, *names_in(self._view.reach)}
        optional = [
            each
            for each in fields
            if not each.required and each.kind in _PLAIN_KINDS and not _is_key(each.name)
        ]
        optional.sort(key=lambda each: (snake_case(each.name) not in named, each.kind != "text"))
        chosen = optional[: _MOST_OPTIONAL * with_optional]
        found: dict[str, list[Given]] = {}
        for field in fields:
            if field.required or field in chosen or field.name == "id":
                taken = [thing for values in found.values() for each in values for thing in each.things]
                found[field.name] = self.for_field(field, scenario, taken)
        return {name: values for name, values in found.items() if values}

    def for_field(self, field: Field, scenario: Scenario, taken: Sequence[Thing] = ()) -> list[Given]:
        """`taken` are the things that other fields name."""
        if field.kind == "file":
            return []
        if field.kind == "list" and field.parts:
            return [
                each._replace(text=f"[{each.text}]")
                for each in self.for_field(field.parts[0], scenario, taken)
            ]
        if field.kind == "object":
            parts = {
                name: values[0]
                for name, values in self.filled(
                    field.parts, scenario, not any(each.required for each in field.parts)
                ).items()
            }
            items = ", ".join(f"{quoted(name)}: {each.text}" for name, each in parts.items())
            return [Given(f"{{{items}}}", tuple(thing for each in parts.values() for thing in each.things))]
        if field.target or (_is_key(field.name) and not field.choices):
            found = self._key(field, scenario)
            if found or not field.required:
                return [found] if found else []
        values = [Given(self._samples.of(field, nth)) for nth in (self._nth, SECOND)]
        if field.kind != "text" or field.choices:
            return self._unique(field) + values
        values.insert(1, Given(quoted(re.sub(r"\W", "", text_for(field, self._nth)).lower())))
        # A field such as `target_tag` may take the name of a row.
        if model := self._project.model_named(field.name):
            nth = min(SECOND, len({each.name for each in taken if each.model is model}))
            thing = None if model.is_user else self.thing(model, scenario, nth)
            values[1:1] = [Given(thing.get(thing.label), (thing,))] if thing and thing.label else []
        return self._unique(field) + values

    def _unique(self, field: Field) -> list[Given]:
        """Where rows stay, the same name would be taken the second time."""
        if self._project.is_isolated or field.choices or field.pattern:
            return []
        text, name = self._view.application.random_text, snake_case(field.name)
        if field.kind == "email" or "email" in name:
            return [Given(f'f"{{{text}}}@example.com"')]
        is_name = field.kind in ("text", "slug") and name.split("_")[-1] in LABELS
        return [Given(text + (f"[:{int(field.most)}]" if field.most and field.most < 32 else ""))] * is_name

    def _key(self, field: Field, scenario: Scenario) -> Given | None:
        things = [thing for _, each in reversed(scenario.arguments) for thing in each.things]
        user = user_of(scenario.owner)
        model = self._project.model_of(field.target) or self._project.model_named(field.name)
        for holder in [] if field.target else [*things, *[user] * (field.name != "id")]:
            if holder and (attribute := holder.attribute(field.name)):
                return self._as_json(holder, attribute)
        thing = model and field.required and self.thing(model, scenario)
        return self._as_json(thing, field.column or thing.key or "") if thing else None

    def _as_json(self, thing: Thing, attribute: str) -> Given:
        is_plain = isinstance(thing.attributes.get(attribute), (int, str))
        return Given(thing.get(attribute) if is_plain else f"str({thing.get(attribute)})", (thing,))


def missing(given: Given) -> Given | None:
    """A key that no row has. The row itself stays, so a query that ignores the key would find it."""
    if len(given.things) != 1:
        return None
    thing = given.things[0]
    value = next((each for name, each in thing.attributes.items() if thing.get(name) == given.text), None)
    if isinstance(value, int):
        return given._replace(text=f"{given.text} + 1000")
    return (
        None
        if value is None
        else given._replace(text=_MISSING_UUID if len(str(value)) == 36 else '"missing"')
    )


def _is_key(name: str) -> bool:
    return snake_case(name).split("_")[-1] in ("id", "ids", "pk")
