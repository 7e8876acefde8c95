"""A route as a target: the script that requests it, and the name of each test."""

from __future__ import annotations

import re
from collections.abc import Mapping

from whotests_frameworks.descriptions import Route

from ...cases.names import snake_case
from ...cases.values import quoted
from ..arranging.reading import Definition, constants_in, names_in
from ..arranging.surroundings import Client
from ..arranging.things import Identity, in_order, noun_of, user_of
from ..asserting.responses import Responses
from ..asserting.terms import Terms, formatted
from ..session.runner import Scope
from ..session.script import Check, Script, indented
from .application import Application
from .states import models_in
from .trials import ALLOWED, ANONYMOUS, FORBIDDEN, MISSING, Candidate, Scenario, Values

_SIGN_IN = re.compile(r"log-?_?in|sign-?_?in", re.IGNORECASE)


class View:
    def __init__(
        self, application: Application, route: Route, definition: Definition, reach: list[Definition]
    ) -> None:
        self.application, self.route = application, route
        self.definition, self.reach = definition, reach
        self.project, self._views = application.project, application.views
        self.cast = application.cast(route.is_json)
        words = [part for part in route.path.split("/") if part and "{" not in part]
        #: The model that the route is for.
        self.model = self.project.model_of(route.model) or next(
            filter(
                None,
                (
                    self.project.model_named("_".join(words[max(0, end - 2) : end]))
                    for end in range(len(words), 0, -1)
                ),
            ),
            None,
        )
        self.models = list(dict.fromkeys(filter(None, [self.model, *models_in(self.project, reach)])))
        #: Its function answers other methods too.
        self.shares_handler = False
        #: The client would follow a redirect, unless it is told not to.
        self.stops_redirects = False
        #: What the adapter adds to each request. It is known only inside a test.
        self.preparation: tuple[list[str], list[str], str] = ([], [], "")

    def can_be(self, identity: Identity) -> bool:
        return bool(identity.headers or identity.client or identity.log_in or self._log_in(identity))

    def _client(self, caller: Identity | None) -> tuple[Client, list[str], list[str]]:
        """With the lines and the fixtures that give it."""
        own, application = self.cast.client, self.application
        if caller and caller.client:
            return (
                Client(
                    caller.client,
                    bool(own and own.is_async),
                    self.route.is_json and hasattr(self._views, "test_case"),
                ),
                [],
                [caller.client],
            )
        if own:
            return own, [], [own.name]
        lines, fixtures, is_api = self._views.default_client(
            self.route, application.name, self.project.member
        )
        return Client("client", False, is_api), lines, [*application.fixtures, *fixtures]

    def _log_in(self, identity: Identity | None) -> list[str]:
        if not identity or identity.log_in == "pass" or identity.headers or identity.client:
            return []
        if identity.log_in or not identity.user:
            return [identity.log_in]
        client, application = self._client(None)[0], self.application
        line = self._views.log_in(
            client.name,
            identity.user.name,
            client.is_api,
            (application.name, application.value),
            self.project.member,
        )
        return [line] * bool(line)

    def request(self, scenario: Scenario) -> tuple[list[str], list[str], list[str]]:
        """The lines before the request, the request, and the fixtures that they need."""
        caller, application = scenario.caller, self.application
        client, lines, fixtures = self._client(caller)
        if not self.cast.style.classes:
            log_in = self._log_in(caller)
            # A client that is made for a user replaces the usual one.
            if log_in and log_in[0].startswith(f"{client.name} = "):
                lines, fixtures = [], list(application.fixtures)
            lines = [*lines, *log_in]
        elif caller is not scenario.owner:
            lines = self._log_in(caller) or [f"{client.name}.logout()"]
        prepared, more, block = self.preparation
        fixtures = [
            *fixtures,
            *(caller.fixtures if caller else ()),
            *(application.fixtures if prepared or block else ()),
            *more,
        ]
        lines = [*lines, *prepared, f"url = {self._url(scenario)}"]
        arguments = ["url"]
        if scenario.body or (
            scenario.is_json and self.route.method in ("POST", "PUT", "PATCH") and self.route.body
        ):
            lines.append(f"payload = {self._payload(scenario.body)}")
            arguments += self._views.body_arguments("payload", scenario.is_json, client.is_api)
        if scenario.query and not self._is_query_in_url():
            keyword = "" if self._views.QUERY == "data" else f"{self._views.QUERY}="
            arguments.append(keyword + _dictionary(scenario.query))
        arguments += [f"headers={caller.headers}"] if caller and caller.headers else []
        arguments += ["follow_redirects=False"] * self.stops_redirects
        method = f"{client.name}.{self.route.method.lower()}"
        call = f"response = {'await ' * client.is_async}{method}({', '.join(arguments)})"
        return lines, [block, *indented([call])] if block else [call], fixtures

    def _payload(self, body: Values) -> str:
        return body[0][1].text if body and body[0][0] == "" else _dictionary(body)

    def _is_query_in_url(self) -> bool:
        return bool(self._views.QUERY == "data" and self.route.method != "GET")

    def _url(self, scenario: Scenario) -> str:
        given = {name: each.text for name, each in scenario.arguments}
        url = self._views.url(self.route, list(given.values()), self.project.member)
        if not url:
            pieces = [""]
            for at, part in enumerate(re.split(r"{(\w+)}", self.route.path)):
                text = given[part] if at % 2 else ""
                if at % 2 and not re.fullmatch(r'"[^"]*"|[\d.]+', text):
                    pieces += [text, ""]
                else:
                    pieces[-1] += text.strip('"') if at % 2 else part
            url = formatted(pieces)
        if scenario.query and self._is_query_in_url():
            url += (
                f' + "?" + {self.project.member("urllib.parse", "urlencode")}({_dictionary(scenario.query)})'
            )
        return str(url)

    def script(self, scenario: Scenario) -> Script:
        owner, caller, style = scenario.owner, scenario.caller, self.cast.style
        lines, act, fixtures = self.request(scenario)
        set_up: list[str] = []
        if style.classes and owner:
            set_up = [*(line for each in in_order([owner.user]) for line in each.lines), *self._log_in(owner)]
        # Where helpers take no user, the caller must exist before its objects do.
        things = [
            caller.user if caller and caller is owner else None,
            *scenario.all_things(),
            user_of(caller),
        ]
        arrange = (*scenario.changes, *lines)
        return style.script(things, tuple(fixtures), arrange=arrange, act=tuple(act), set_up=tuple(set_up))

    def inputs(self, scenario: Scenario) -> Mapping[str, str]:
        """A value that is made anew each time is read back from the payload."""
        body = {
            name: f"payload[{quoted(name)}]" if "()" in each.text else each.text
            for name, each in scenario.body
            if name
        }
        return {**{name: each.text for name, each in scenario.query}, **body}

    def checks(self, scenario: Scenario, terms: Terms, scope: Scope) -> list[Check]:
        words = [
            *(each for each in constants_in(self.reach) if isinstance(each, str)),
            "object",
            "object_list",
            "form",
        ]
        words += [
            each for each in names_in(self.reach) if each not in ("request", "user", "messages", "view")
        ]
        client = self._client(scenario.caller)[0].name
        return Responses(terms, self._views, scope, list(dict.fromkeys(words))).all(client)

    def asks_to_sign_in(self, candidate: Candidate) -> bool:
        location = candidate.response.headers.get("Location", "") if candidate.response is not None else ""
        return candidate.status == 401 or (
            bool(_SIGN_IN.search(location)) and not _SIGN_IN.search(self.route.path)
        )

    def name(self, candidate: Candidate) -> tuple[str, str]:
        scenario, route = candidate.scenario, self.route
        # A function that is inside another goes by its own name.
        own = self.definition.name.split("::")[-2 if self.definition.owner else -1 :]
        holder = own[0] if len(own) > 1 or not route.owner else route.owner.__name__
        stem = re.sub(r"_?(api_)?(view_set|view|controller|routes)$", "", snake_case(holder)) or "view"
        action = (
            own[1]
            if len(own) > 1
            else getattr(route.handler, "__name__", "")
            if route.owner and own[0][0].isupper()
            else ""
        )
        is_shared = self.shares_handler
        action = action or route.method.lower() * is_shared
        details = "_".join(scenario.details[-2:])
        if scenario.role == ALLOWED:
            is_rejected = candidate.status in (400, 422) or any(form.errors for form in candidate.forms)
            # A name such as `create_one` says it already.
            is_told = (
                re.search(r"create|update|delete|destroy|add|remove", f"{stem}_{action}")
                and not candidate.parent
            )
            effect = candidate.effects[0] if candidate.effects and not is_told else None
            what = (
                f"{effect.verb}_{noun_of(effect.model)}"
                if effect
                else "rejects_invalid_input"
                if is_rejected
                else ""
            )
            is_bare = (
                not candidate.effects
                and route.method != "GET"
                and route.takes_any_method
                and not (what or details)
            )
            what = (
                "without_input"
                if is_bare
                else "_".join(filter(None, [what, details * bool(candidate.parent or not what)]))
            )
        elif scenario.role == ANONYMOUS:
            what = (
                "requires_login"
                if self.asks_to_sign_in(candidate) or candidate.status == 403
                else "as_anonymous"
            )
        elif scenario.role == MISSING:
            what = f"with_missing_{scenario.details[-1]}"
        else:
            what = "as_ordinary_user" if scenario.role == FORBIDDEN else "as_another_user"
        return stem, snake_case(f"{action}_{what}")


def _dictionary(values: Values) -> str:
    return "{" + ", ".join(f"{quoted(name)}: {each.text}" for name, each in values) + "}"
