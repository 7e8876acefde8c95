"""Checks on what an act did to the database."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from whotests_frameworks.descriptions import Model

from ...cases.names import free_name
from ..arranging.things import Thing, noun_of
from ..session.project import Project
from ..session.script import Check
from .terms import Terms

Row = dict[str, Any]
Snapshot = dict[Model, dict[Any, Row]]
_MOST_FIELDS = 4
_MOST_ROWS = 3


class Effect(NamedTuple):
    #: creates, updates or deletes
    verb: str
    model: Model
    checks: list[Check]
    #: It is on a row that the test made.
    is_on_thing: bool = False


def snapshot(project: Project, scope: Mapping[str, Any]) -> Snapshot:
    if not project.has_database:
        return {}
    session = eval(project.session or "None", dict(scope))
    return {
        model: {row[model.key]: row for row in project.orm.rows(model, session)} for model in project.models
    }


class Effects:
    def __init__(
        self,
        terms: Terms,
        before: Snapshot,
        after: Snapshot,
        scope: Mapping[str, Any],
        named: Sequence[Model],
    ) -> None:
        """`named` are the models that the code is about. Changes to others are kept only as spare checks."""
        self._terms, self._project, self._orm = terms, terms.project, terms.project.orm
        self._before, self._after, self._named = before, after, named
        self._taken = {*scope, "body", "html"}

    def all(self) -> list[Effect]:
        effects: list[Effect] = []
        # New rows first, since a changed one may point to them.
        for find in (self._created, self._deleted, self._updated):
            for model in sorted(self._after, key=lambda each: each not in self._named):
                with suppress(LookupError):
                    effects += list(find(model))[:_MOST_ROWS]
        effects.sort(key=lambda each: (each.verb == "updates", each.model not in self._named))
        return [
            each if at < 2 else each._replace(checks=[check._replace(is_spare=True) for check in each.checks])
            for at, each in enumerate(effects)
        ]

    def _select(self, model: Model, conditions: str = "") -> str:
        return str(
            self._orm.select(model, self._project.name_of(model.cls), conditions, self._project.session)
        )

    def _exists(self, query: str, needs: tuple[str, ...] = ()) -> tuple[Check, Check]:
        """That it has a row, and that it has none."""
        if self._orm.NEEDS_SESSION:
            return Check(f"{query}.count()", "==", "1", needs), Check(f"{query}.count()", "==", "0", needs)
        return Check(f"{query}.exists()", needs=needs), Check(f"{query}.exists()", "not", needs=needs)

    def _count(self, model: Model) -> list[Check]:
        left = f"{self._select(model)}.count()"
        before, after = (Check(left, "==", str(len(each[model]))) for each in (self._before, self._after))
        return [after._replace(opposite=before)] * self._project.is_isolated

    def _created(self, model: Model) -> Iterator[Effect]:
        new = [row for key, row in self._after[model].items() if key not in self._before[model]]
        if not new:
            return
        if self._orm.link_of(model):
            yield from (effect for row in new for effect in self._link(model, row, "creates"))
            return
        terms, row, noun = self._terms, new[-1], noun_of(model)
        variable = free_name(noun if noun not in self._taken else f"new_{noun}", self._taken)
        self._taken.add(variable)
        fields = self._fields(model, row, variable)
        given = {name: text for name, (text, value) in terms.inputs.items() if isinstance(value, str)}
        telling = [
            f"{check.left.partition('.')[2]}={check.right}"
            for check in fields
            if check.right in given.values() and (len(new) == 1 or not self._project.is_isolated)
        ]
        condition = next(iter(telling), "")
        if not condition and not isinstance(row[model.key], int):
            yield from [Effect("creates", model, self._count(model))] * (model in self._named)
            return
        query = self._orm.one(model, self._project.name_of(model.cls), condition, self._project.session)
        fetch = (f"{variable} = {query}",)
        is_ours = model in self._named or any(not check.is_spare for check in fields)
        absent = self._exists(self._select(model, condition))[1] if condition else None
        others = [each for each in fields if f"{each.left.partition('.')[2]}={each.right}" != condition]
        checks = [each._replace(needs=(*fetch, *each.needs), opposite=absent) for each in _limited(others)]
        if condition and all(each.is_spare for each in checks):
            checks.insert(0, self._exists(self._select(model, condition))[0]._replace(opposite=absent))
        counts = [each._replace(is_spare=bool(condition)) for each in self._count(model)]
        if is_ours:
            terms.things.append((Thing(variable, model=model, attributes=row, is_row=True), row, fetch))
            yield Effect("creates", model, counts + checks)

    def _deleted(self, model: Model) -> Iterator[Effect]:
        gone = [row for key, row in self._before[model].items() if key not in self._after[model]]
        for row in gone:
            if self._orm.link_of(model):
                yield from self._link(model, row, "deletes")
            elif found := self._terms.thing_for(model, row[model.key]):
                present, absent = self._exists(self._select(model, f"{model.key}={found[0]}"))
                counts = [each._replace(is_spare=bool(not self._after[model])) for each in self._count(model)]
                yield Effect("deletes", model, [absent._replace(opposite=present), *counts], True)
            elif row is gone[0] and model in self._named:
                yield Effect("deletes", model, self._count(model))

    def _link(self, model: Model, row: Row, verb: str) -> Iterator[Effect]:
        first, name, second = self._orm.link_of(model)
        models = [self._project.model_of(each.target) for each in (first, second)]
        holder, item = (
            self._terms.thing_for(each, row[side.column], whole=True)
            for each, side in zip(models, (first, second))
        )
        if holder and item and models[0] and row[first.column] in self._after[models[0]]:
            present, absent = (
                Check(item[0], each, f"{holder[0]}.{name}.all()", holder[1] + item[1])
                for each in ("in", "not in")
            )
            yield Effect(
                "updates",
                models[0],
                [
                    present._replace(opposite=absent)
                    if verb == "creates"
                    else absent._replace(opposite=present)
                ],
                True,
            )

    def _updated(self, model: Model) -> Iterator[Effect]:
        for key, row in self._after[model].items():
            old = self._before[model].get(key, row)
            changed = {name: value for name, value in row.items() if value != old[name]}
            found = changed and self._row(model, row)
            if not found:
                continue
            variable, needs, is_thing = found
            checks = []
            for check in self._fields(model, changed, variable):
                attribute = check.left.rpartition(".")[2]
                earlier = (
                    self._terms.literal(old[attribute], attribute)
                    if not isinstance(old[attribute], str)
                    else None
                )
                opposite = (
                    Check(check.left, check.operator, earlier, needs)
                    if earlier
                    else Check(check.left, "is not" if check.operator == "is" else "!=", check.right, needs)
                )
                # `tag.name == tag.name` would hold whatever happened.
                if not check.right.startswith(variable + "."):
                    checks.append(
                        check._replace(
                            needs=(*check.needs, *needs),
                            is_spare=False,
                            opposite=opposite if not check.needs else None,
                        )
                    )
            if checks:
                yield Effect("updates", model, _limited(checks), is_thing)

    def _row(self, model: Model, row: Row) -> tuple[str, tuple[str, ...], bool] | None:
        """A variable for a changed row, the statements that read it anew, and whether the test made it."""
        session, name = self._project.session, self._project.name_of(model.cls)
        if whole := self._terms.thing_for(model, row[model.key], whole=True):
            return whole[0], (self._orm.refresh(whole[0], session),), True
        own = self._terms.thing_for(model, row[model.key])
        conditions = [f"{model.key}={own[0]}"] if own else []
        for field in model.fields:
            parent = field.target and self._terms.thing_for(
                self._project.model_of(field.target), row[field.column]
            )
            siblings = [
                each
                for each in self._after[model].values()
                if parent and each[field.column] == row[field.column]
            ]
            conditions += [f"{field.column}={parent[0]}"] if parent and len(siblings) == 1 else []
        if not conditions and len(self._after[model]) > 1:
            return None
        variable = free_name("saved" if own else noun_of(model), self._taken)
        self._taken.add(variable)
        return (
            variable,
            (f"{variable} = {self._orm.one(model, name, ''.join(conditions[:1]), session)}",),
            bool(own),
        )

    def _fields(self, model: Model, row: Row, variable: str) -> list[Check]:
        checks: list[Check | None] = []
        for name, value in row.items():
            field = model.field(name)
            if field and field.target and value is not None:
                target = self._project.model_of(field.target)
                whole = field.name != field.column and self._terms.thing_for(target, value, whole=True)
                if whole:
                    checks.append(Check(f"{variable}.{field.name}", "==", *whole))
                elif key := self._terms.thing_for(target, value):
                    # A schema may hold as text what the row holds as a UUID.
                    checks.append(Check(f"{variable}.{name}", "==", *(self._terms.own(value, name) or key)))
                else:
                    checks.append(self._terms.equal(f"{variable}.{name}", value, name))
            elif name != model.key:
                checks.append(self._terms.equal(f"{variable}.{name}", value, name))
        return [each for each in checks if each]


def _limited(checks: list[Check]) -> list[Check]:
    wanted = [each for each in checks if not each.is_spare][:_MOST_FIELDS]
    return [each._replace(is_spare=each not in wanted) for each in checks]
