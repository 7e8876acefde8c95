"""Finds the requests that a view accepts, the ones that it refuses, and those for its other branches."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from whotests_frameworks.descriptions import Field

from ...cases.names import free_name
from ...inputs.fields import FIRST, NEW
from ..arranging.reading import JSON, QUERY, Key, keys_of, names_in
from ..arranging.surroundings import preparing_fixtures
from ..arranging.things import Given, Identity, Thing, noun_of, user_of
from ..session.project import words_of
from ..session.script import Script, indented
from .requests import View
from .states import other_states
from .trials import ANONYMOUS, FORBIDDEN, MISSING, OTHER, Candidate, Scenario, Trials
from .view_inputs import ViewInputs, missing

_REFUSALS = (401, 403, 404, 405)
_MOST_CORRECTIONS = 4


class ViewSearch:
    def __init__(self, view: View, trials: Trials, nth: int = NEW) -> None:
        self.target, self._trials, self._project = view, trials, view.project
        self._inputs = ViewInputs(view, self._made_by_request, nth)
        self._keys = [
            each for each in keys_of(view.reach) if each.place == QUERY or view.route.method != "GET"
        ]
        self._own_lines = {line for each in view.reach[:1] for line in each.lines}
        #: The request that does what the view is for, once it is found.
        self.main: Candidate | None = None
        self._refused: Candidate | None = None
        self.notes: list[str] = []

    def begin(self) -> Candidate | None:
        """Finds a request that is let in, and fills its form."""
        view = self.target
        self._prepare()
        identities = view.cast.identities
        owners = chain(
            islice(identities.ordinary(), 1),
            islice(identities.privileged(), 2),
            islice(identities.ordinary(), 1, 2),
        )
        tried: list[Identity | None] = []
        for owner in chain((each for each in owners if view.can_be(each)), [None]):
            if (owner is None and tried) or not self._trials.has_time():
                break
            tried.append(owner)
            for arguments in islice(self._inputs.paths(owner), 3):
                first = self._first_request(
                    Scenario(owner, owner, arguments=arguments, is_json=view.route.is_json)
                )
                if first.status == 405:
                    return None
                if self._is_let_in(first):
                    self.main = self._with_form(first)
                    return self.main
                self._refused = self._refused or first
                if first.status != 404:
                    break
        return None

    def _prepare(self) -> None:
        view, application = self.target, self.target.application
        script = view.cast.style.script([], application.fixtures)
        pair = (application.name, application.value)
        _ = view.cast.client
        if hasattr(application.views, "HELPERS"):
            view.preparation = (
                self._project.look(script, lambda _: application.views.preparation(view.route, pair))
                or view.preparation
            )

    def _first_request(self, scenario: Scenario) -> Candidate:
        view, project, route = self.target, self._project, self.target.route
        required = self._inputs.filled([each for each in route.query if each.required], scenario, False)
        scenario = replace(scenario, query=tuple((name, values[0]) for name, values in required.items()))
        if route.method == "GET":
            scenario = self._inputs.with_subjects(scenario)
        first = self._observe(scenario)
        for fixture in (
            [] if first.outcome.error is None or view.cast.style.classes else preparing_fixtures(project)[:3]
        ):
            project.background += (fixture,)
            again = self._observe(scenario)
            if again.outcome.passed:
                return again
            project.background = project.background[:-1]
        return first

    def _observe(self, scenario: Scenario, parent: Candidate | None = None) -> Candidate:
        made = self._trials.observe(self.target, scenario, parent)
        if getattr(made.response, "history", None) and not self.target.stops_redirects:
            self._trials.all.remove(made)
            self.target.stops_redirects = True
            return self._observe(scenario, parent)
        return made

    def _has_run(self, candidate: Candidate) -> bool:
        return not self._own_lines.isdisjoint(self._trials.probes.lines(candidate.hit))

    def _is_let_in(self, candidate: Candidate) -> bool:
        if (
            not candidate.has_acted
            or candidate.status in _REFUSALS[:3]
            or self.target.asks_to_sign_in(candidate)
        ):
            # A view that looks a key up answers 404 until it is given one.
            return (
                candidate.status == 404
                and self._has_run(candidate)
                and bool(self._keys)
                and not candidate.scenario.arguments
            )
        is_inherited = not self.target.reach or self.target.reach[0] is not self.target.definition
        return (
            self._has_run(candidate)
            or candidate.status in (400, 422)
            or (is_inherited and candidate.outcome.passed)
        )

    def _with_form(self, first: Candidate) -> Candidate:
        """The same request with valid input, if it takes any."""
        body = self.target.route.body
        fields = [field for form in first.forms[:1] for field in form.fields]
        if body:
            fields = body.parts if body.kind == "object" else [replace(body, required=True)]
        if not fields or self.target.route.method == "GET":
            return first
        for with_optional in (True, False):
            options = self._inputs.filled(fields, first.scenario, with_optional)
            for _ in range(_MOST_CORRECTIONS):
                payload = tuple((name, values[0]) for name, values in options.items())
                made = self._observe(replace(first.scenario, body=payload))
                rejected = self._rejected(made, fields)
                if made.outcome.passed and made.status < 400 and not rejected:
                    first.parent = made
                    return made
                if not self._correct(options, rejected, first.scenario) or not self._trials.has_time():
                    break
        return first

    def _rejected(self, candidate: Candidate, fields: Sequence[Field]) -> list[Field]:
        names = {name for form in candidate.forms for name in form.errors}
        if candidate.status in (400, 409, 422) and not names:
            text = candidate.response.text if hasattr(candidate.response, "text") else ""
            names = set(re.findall(r"\w+", re.sub(r'"input":\s*{.*?}', "", text[:5000])))
        named = [each for each in fields if each.name in names]
        return named or [each for each in fields if each.required] * any(
            form.errors for form in candidate.forms
        )

    def _correct(
        self, options: dict[str, list[Given]], rejected: Sequence[Field], scenario: Scenario
    ) -> bool:
        """Moves each rejected field on to its next value. False when none has one."""
        changed = False
        for field in rejected:
            if field.name not in options:
                values = self._inputs.for_field(replace(field, required=True), scenario)
                options.update({field.name: values} if values else {})
                changed |= bool(values)
            elif len(options[field.name]) > 1:
                del options[field.name][0]
                changed = True
        return changed

    def variants(self, parent: Candidate, lines: set[int]) -> Iterator[Candidate]:
        """Requests that differ from it in one respect. `lines` are those that it was the first to run."""
        scenario, view = parent.scenario, self.target
        given = {name for name, _ in (*scenario.query, *scenario.body)}
        keys = [each for each in self._keys if each.name not in given and each.line in lines]
        options = [(key, *each) for key in keys for each in self._inputs.for_key(key, scenario)]
        varied = [_with_key(scenario, *each) for each in options]
        if (
            len(
                in_body := {
                    key: (word, value) for key, word, value in reversed(options) if key.place != QUERY
                }
            )
            > 1
        ):
            whole = scenario
            for key, (word, value) in reversed(in_body.items()):
                whole = _with_key(whole, key, word, value)
            varied.append(replace(whole, details=scenario.details))
        if parent is self.main:
            varied += self._declared_variants(parent)
            varied += [scenario.varied("when_empty", things=())] * bool(
                scenario.things and view.route.method == "GET"
            )
        for each in chain(varied, other_states(self._project, view.cast.objects, view.reach, scenario)):
            yield self._observe(each, parent)
        # A view may itself check for a role.
        if (
            parent is self.main
            and scenario.owner
            and not scenario.owner.is_privileged
            and re.search(
                r"admin|staff|super|perm|role|moderat", " ".join(names_in(view.reach)), re.IGNORECASE
            )
        ):
            for caller in islice(filter(view.can_be, view.cast.identities.privileged()), 1):
                yield self._observe(scenario.varied(f"as_{caller.name}", caller=caller), parent)

    def _declared_variants(self, parent: Candidate) -> Iterator[Scenario]:
        """With each optional field that the view's code names."""
        scenario, route, named = parent.scenario, self.target.route, names_in(self.target.reach)
        fields = [
            *(route.body.parts if route.body else ()),
            *(field for form in parent.forms[:1] for field in form.fields),
        ]
        for place, field in [*((QUERY, each) for each in route.query), *(("body", each) for each in fields)]:
            if (
                not field.required
                and "_".join(words_of(field.name)) in map("_".join, map(words_of, named))
                and field.name not in dict(scenario.body)
            ):
                key = Key(place, field.name, 0, field.choices, field.kind == "int", False, "")
                is_plain = field.kind in ("text", "int") and place == QUERY
                values = (
                    self._inputs.for_key(key, scenario)
                    if is_plain
                    else [
                        (field.name, each)
                        for each in self._inputs.for_field(replace(field, required=True), scenario)[:1]
                    ]
                )
                yield from (_with_key(scenario, key, *each) for each in values)

    def refusals(self, main: Candidate | None, roles: Container[str]) -> Iterator[Candidate]:
        """The same request from nobody, from somebody else, and for a row that does not exist."""
        view, refused = self.target, self._refused
        scenario = (main or refused).scenario if main or refused else None  # type: ignore[union-attr]
        if not scenario:
            return
        scenario = replace(scenario, details=())
        if scenario.owner and ANONYMOUS in roles:
            # Rows that the request does not name matter only if it is let in.
            bare = (
                list(self._as(None, ANONYMOUS, replace(scenario, things=()), main))
                if not scenario.changes and view.route.method == "GET"
                else []
            )
            yield from [each for each in bare if each.status >= 300] or self._as(
                None, ANONYMOUS, scenario, main
            )
        if not main:
            return
        if refused and refused.scenario.owner not in (None, scenario.owner) and refused.status != 404:
            yield from (
                self._as(refused.scenario.owner, FORBIDDEN, scenario, main) if FORBIDDEN in roles else ()
            )
        elif OTHER in roles and scenario.owner and any(_has_owner(each) for each in scenario.all_things()):
            others = (each for each in view.cast.identities.ordinary() if each is not scenario.owner)
            for caller in islice(filter(view.can_be, others), 2):
                if found := list(self._as(caller, OTHER, scenario, main)):
                    yield from found
                    break
        for place in ("arguments", "body") * (MISSING in roles):
            values = getattr(scenario, place)
            gone = [(at, each) for at, (_, given) in enumerate(values) if (each := missing(given))]
            if gone and (place == "arguments" or not main.forms):
                at, given = gone[-1]
                changed = (*values[:at], (values[at][0], given), *values[at + 1 :])
                made = self._observe(
                    scenario.varied(given.things[0].noun, role=MISSING, **{place: changed}), main
                )
                # Something before the view has failed, and calls that success.
                made.is_wrong = 200 <= made.status < 300 and self._has_run(main) and not self._has_run(made)
                yield made
                break

    def _as(
        self, caller: Identity | None, role: str, scenario: Scenario, main: Candidate | None
    ) -> Iterator[Candidate]:
        owner = scenario.owner
        if (
            owner
            and (owner.client or owner.log_in not in ("", "pass"))
            and any({owner.client, *owner.fixtures} & set(each.fixtures) for each in scenario.all_things())
        ):
            # The owner's fixture may log every client in, so the test does without the owner's things.
            if role != ANONYMOUS:
                return
            arguments = tuple(
                (name, Given(re.sub(r".*\+ ", "", (missing(each) or each).text)))
                for name, each in scenario.arguments
            )
            scenario, main = Scenario(arguments=arguments), None
        made = self._observe(replace(scenario, caller=caller, role=role), main)
        changes = [each for each in made.effects if each.is_on_thing or role == ANONYMOUS]
        same = [each for each in changes if main and each[:2] in [one[:2] for one in main.effects[:1]]]
        is_write = self.target.route.method != "GET"
        if same and is_write and (role != ANONYMOUS or same[0].is_on_thing):
            who = "An anonymous caller" if role == ANONYMOUS else "Another user"
            route = self.target.route
            verb = same[0].verb.removesuffix("s")
            self.notes.append(
                f"{who} can {verb} a user's {noun_of(same[0].model)} "
                f"with {route.method} {route.path}. No test pins that."
            )
            made.is_stable = False
        elif (
            role == ANONYMOUS
            or not main
            or not made.is_usable
            or (_differs(made, main) and (role == FORBIDDEN or not self.target.asks_to_sign_in(made)))
        ):
            yield made

    def _made_by_request(self, prefix: str, owner: Identity | None, others: Sequence[Thing]) -> Thing | None:
        """For a project whose tests make their objects through its API."""
        application = self.target.application
        path = prefix.rstrip("/")
        if not path or self.target.cast.style.classes:
            return None
        if (path, owner) not in application.created:
            application.created[path, owner] = None
            routes = application.views.routes(application.value, lambda _, __, each: each.rstrip("/") == path)
            route = next((each for each in routes if each.method == "POST"), None)
            if route and route.is_json:
                search = ViewSearch(View(application, route, self.target.definition, []), self._trials, FIRST)
                application.created[path, owner] = search._as_helper(owner, others)
        thing: Thing | None = application.created[path, owner]
        return thing

    def _as_helper(self, owner: Identity | None, others: Sequence[Thing]) -> Thing | None:
        view, project, tried = self.target, self._project, len(self._trials.all)
        self._prepare()
        given = tuple(
            (field.name, Given(thing.get(thing.key or "id"), (thing,)))
            for field, thing in zip(view.route.parameters, others)
        )
        if len(given) < len(view.route.parameters):
            return None
        made = self._with_form(self._observe(Scenario(owner, owner, arguments=given, is_json=True)))
        del self._trials.all[tried:]
        if not made.outcome.passed or made.status >= 300:
            return None
        model = made.effects[0].model if made.effects else view.model
        words = [part for part in view.route.path.split("/") if part and "{" not in part]
        noun = free_name(
            words_of(words[-1] if words else "item")[-1], {*project.fixtures, *project.names.scope}
        )
        lines, act, fixtures = view.request(made.scenario)
        things = tuple(filter(None, [user_of(owner), *made.scenario.all_things()]))
        used = set(re.findall(r"(?<![\w.\"])\w+", " ".join([*lines, *act])))
        parameters = tuple(
            each for each in dict.fromkeys([*fixtures, *(one.name for one in things)]) if each in used
        )
        is_async = "await " in act[-1]
        body = [
            *lines,
            *act,
            f"assert response.status_code == {made.status}",
            f"return {view.application.views.JSON}",
        ]
        name = free_name(f"create_{noun}", {*project.fixtures, *project.names.scope})
        project.define(
            name,
            "\n".join(
                [Script(fixtures=parameters, is_async=is_async).function(name, [])[0], *indented(body)]
            ),
        )
        line = f"{noun} = {'await ' * is_async}{name}({', '.join(parameters)})"
        return view.cast.objects.described(Thing(noun, (line,), tuple(fixtures), things, model))


def _with_key(scenario: Scenario, key: Key, word: str, value: Given) -> Scenario:
    if key.place == QUERY:
        return scenario.varied(f"with_{word}", query=(*scenario.query, (key.name, value)))
    is_json = scenario.is_json or key.place == JSON
    return scenario.varied(f"with_{word}", body=(*scenario.body, (key.name, value)), is_json=is_json)


def _has_owner(thing: Thing) -> bool:
    """A thing that was made for a user, or by one."""
    return not (thing.model and thing.model.is_user) and bool(
        thing.needs or thing.fixtures or not thing.lines
    )


def _differs(one: Candidate, other: Candidate) -> bool:
    """Whether it is refused, or does not get what the other does."""
    if other.effects or one.status != other.status:
        return one.status != other.status or other.effects[0][:2] not in [each[:2] for each in one.effects]
    own = {each[:3] for each in one.checks}
    return any(each[:3] not in own and (each.opposite or 300 <= one.status < 400) for each in other.written)
