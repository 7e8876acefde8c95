"""The objects that a view or a function is about, and the states of them that its code asks about."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from whotests_frameworks.descriptions import Model

from ...cases.probes import last_name
from ...inputs.fields import NEW
from ..arranging.objects import Objects
from ..arranging.reading import Definition, compared_with, names_in, nodes_of
from ..arranging.things import user_of
from ..session.project import Project
from .trials import Scenario

_NUMBERS = ("int", "float", "decimal")


def models_in(project: Project, reach: Sequence[Definition]) -> list[Model]:
    """Those that the code names."""
    by_name = {each.cls.__name__: each for each in project.models}
    return [by_name[name] for name in names_in(reach) if name in by_name]


def sorts(reach: Sequence[Definition]) -> bool:
    """It then takes three rows to tell its order from that of their making."""
    return not {"order_by", "sorted", "sort", "ordering"}.isdisjoint(names_in(reach))


def known_values(objects: Objects, model: Model, reach: Sequence[Definition], nth: int) -> dict[str, str]:
    """For the numbers that the code uses, which a factory may otherwise choose at random."""
    named = names_in(reach)
    fields = [
        each
        for each in model.fields
        if each.name in named and each.kind in _NUMBERS and each.name != model.key
    ]
    return {each.name: objects.samples.of(each, nth) for each in fields if not each.choices}


def other_states(
    project: Project, objects: Objects, reach: Sequence[Definition], scenario: Scenario
) -> Iterator[Scenario]:
    """The scenario with one field of one row changed."""
    tested = _tested_names(reach)
    things = [*scenario.all_things(), *filter(None, [user_of(scenario.owner)])]
    seen = set()
    for thing in things:
        if not thing.is_row or not thing.model or thing.model in seen:
            continue
        seen.add(thing.model)
        for field in thing.model.fields:
            name, now = field.name, thing.attributes.get(field.name)
            if (
                name not in tested
                or field.target
                or name == thing.model.key
                or any(f"{thing.get(name)} =" in each for each in scenario.changes)
            ):
                continue
            constants = compared_with(reach, lambda side: last_name(side) == name)  # noqa: B023
            if field.kind == "bool":
                values = [(f"not_{name}" if now else name, str(not now))]
            elif field.choices or (constants and field.kind not in _NUMBERS):
                options = [each for each in field.choices or constants if each != now]
                values = [
                    (f"{name}_{getattr(each, 'name', each)}", objects.samples.constant(each))
                    for each in options
                ]
            elif field.kind in _NUMBERS:
                near = [
                    each + step for each in constants if type(each) in (int, float) for step in (0, 1, -1)
                ]
                values = [(f"{name}_{each}", str(each)) for each in dict.fromkeys(near)]
            else:
                values = [(name, objects.samples.of(field, NEW))] * (not now and field.kind != "file")
            for detail, value in values[:6]:
                change = [f"{thing.get(name)} = {value}"]
                if project.has_database:
                    change.append(project.orm.save(thing.name, project.session))
                yield scenario.varied(
                    f"when_{detail}", changes=(*scenario.changes, *change), things=(*scenario.things, thing)
                )


def _tested_names(reach: Sequence[Definition]) -> set[str]:
    """Those in a condition or in a query's filter."""
    tests = [
        node.test if isinstance(node, (ast.If, ast.IfExp, ast.While, ast.Assert)) else node
        for node in nodes_of(reach)
        if isinstance(
            node, (ast.If, ast.IfExp, ast.While, ast.Assert, ast.Compare, ast.BoolOp, ast.comprehension)
        )
        or (
            isinstance(node, ast.Call)
            and last_name(node.func)
            in ("filter", "filter_by", "exclude", "where", "get", "get_object_or_404")
        )
    ]
    nodes = [node for each in tests for node in ast.walk(each)]
    return {(last_name(node) or getattr(node, "arg", None) or "").split("__")[0] for node in nodes}
