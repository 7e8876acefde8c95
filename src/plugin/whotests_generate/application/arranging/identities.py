"""Finds the ways in which a test can be somebody: users, tokens, and clients that are logged in."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

from ...inputs.fields import NEW, SECOND
from ..session.project import source_of
from .objects import Objects
from .style import Style
from .surroundings import LOGGED_IN, client_of, script_for
from .things import Identity, Thing

_PRIVILEGED = re.compile(r"admin|super|staff|(^|_)mod(erator)?(_|$)|manager")
_UNFIT = re.compile(
    r"unactiv|inactiv|guest|anon|ldap|banned|disabled|locked|expired|invalid|unauth|data|tuple|s$"
)
_SECONDARY = re.compile(r"other|second|\d")
_LOGS_IN = re.compile(r"force_login|force_authenticate|\.login\(|\.credentials\(")
_CREDENTIAL_HEADER = re.compile(
    r"authorization|cookie|(api|auth|access|user)[-_]?(key|token|id)|x-(token|user)", re.I
)


class Identities:
    """The ordinary user comes first. Each is found only when asked for, since that runs its fixtures."""

    def __init__(self, style: Style, objects: Objects) -> None:
        self._style, self._project, self._objects = style, style.project, objects
        self._user = next((each for each in self._project.models if each.is_user), None)
        self._found: dict[bool, list[Identity]] = {False: [], True: []}
        self._more = {privileged: self._find(privileged) for privileged in (False, True)}

    def ordinary(self) -> Iterator[Identity]:
        return self._all(False)

    def privileged(self) -> Iterator[Identity]:
        return self._all(True)

    def _all(self, privileged: bool) -> Iterator[Identity]:
        found = self._found[privileged]
        for at in count():
            if at == len(found):
                found += islice(self._more[privileged], 1)
            if at == len(found):
                return
            yield found[at]

    def _find(self, privileged: bool) -> Iterator[Identity]:
        yield from self._of_class(privileged) if self._style.classes else self._of_fixtures(privileged)
        if not self._user or not self._project.has_database:
            return
        prefix = "self." * bool(self._style.classes)
        if privileged:
            flags = ("is_staff", "is_superuser", "is_admin", "admin")
            values = {name: "True" for name in flags if self._user.field(name)}
            made = self._objects.ways(self._user, None, nth=NEW, values=values, variable=prefix + "admin")
            user = next((each for each in made if any(each.attributes.get(name) for name in values)), None)
            yield from [Identity("admin", user, is_privileged=True)] * bool(user)
            return
        if not self._found[False]:
            made = self._objects.ways(self._user, None, variable=prefix + "user")
            if user := next(filter(_is_ordinary, made), None):
                yield Identity("user", user)
        if len(self._found[False]) > 1:
            return
        first = self._found[False][0].user if self._found[False] else None
        made = self._objects.ways(self._user, None, nth=SECOND, variable="other_user")
        # A helper may give the same user each time.
        is_new = (each for each in made if _is_ordinary(each) and "get_or_create" not in each.lines[0])
        if first and (user := next(is_new, None)):
            yield Identity("other_user", user)

    def _of_class(self, privileged: bool) -> Iterator[Identity]:
        methods = self._style.methods()
        users = [each for each in self._objects.from_set_up if each.model is self._user]
        if not privileged and _LOGS_IN.search(source_of(methods.get("setUp"))):
            yield Identity("user", users.pop(0) if users else None, log_in="pass")
        for user in users:
            if _is_ordinary(user) != privileged:
                yield Identity(user.name.removeprefix("self."), user, is_privileged=privileged)
        if self._found[privileged] or not self._user:
            return
        for name, method in methods.items():
            is_plain = all(
                each.default is not each.empty
                for each in [*inspect.signature(method).parameters.values()][1:]
            )
            if (
                is_plain
                and _LOGS_IN.search(source_of(method))
                and bool(_PRIVILEGED.search(name)) == privileged
            ):
                lines = (f"self.{name}()",)
                made = self._objects.described(Thing("self.user", lines))
                if made and made.is_row:
                    yield Identity("user", made, log_in="pass", is_privileged=privileged)

    def _of_fixtures(self, privileged: bool) -> Iterator[Identity]:
        project = self._project
        made = re.compile(
            rf"\b{self._user.cls.__name__}(Factory)?(\(|\.objects\.create)" if self._user else "$^"
        )

        def is_likely(name: str) -> bool:
            is_named = LOGGED_IN.search(name) or re.search("token|headers", name)
            return bool(is_named or made.search(source_of(project.fixtures[name].func)))

        names = [
            name
            for name in project.own_fixtures
            if bool(_PRIVILEGED.search(name)) == privileged
            and not _UNFIT.search(name.removesuffix("headers"))
            and is_likely(name)
        ]
        # A client or headers say how the project's tests log in, where a bare user leaves that to us.
        names.sort(
            key=lambda name: (bool(_SECONDARY.search(name)), not re.search("client|headers|^auth$", name))
        )
        names += ["admin_user"] * (
            privileged and "admin_user" in project.fixtures and "admin_user" not in names
        )
        used: set[str] = set()
        for name in names:
            if name in used:
                continue
            if found := project.look(script_for(project, name), partial(self._read, name)):
                user = found.user and self._objects.of_fixture(found.user.name, self._user)
                used |= {user.name} if user else set()
                yield replace(found, user=user, is_privileged=privileged)

    def _read(self, name: str, scope: dict[str, Any]) -> Identity | None:
        project, value = self._project, scope[name]
        holders = [each for each in project.own_fixtures if each in project.closure(name) - {name}]
        user = next((Thing(each) for each in holders if re.search(r"user|admin|owner|member", each)), None)
        if self._user and isinstance(value, self._user.cls):
            return Identity(name, Thing(name))
        if client_of(name, value):
            return Identity(name, user, client=name)
        if _is_credential(value):
            return Identity(name, user, headers=name, fixtures=(name,))
        if isinstance(value, str) and "token" in name:
            return Identity(
                name, user, headers=f'{{"Authorization": f"Bearer {{{name}}}"}}', fixtures=(name,)
            )
        for attribute in ("headers", "auth_headers", "token"):
            if _is_credential(getattr(value, attribute, None)):
                return Identity(name, Thing(name), headers=f"{name}.{attribute}")
        return (
            Identity(name, user, log_in=f"{name}.login()", fixtures=(name,))
            if hasattr(value, "login")
            else None
        )


def _is_ordinary(user: Thing) -> bool:
    return not any(user.attributes.get(name) for name in ("is_superuser", "is_staff", "is_admin", "admin"))


def _is_credential(value: Any) -> bool:
    return isinstance(value, dict) and any(_CREDENTIAL_HEADER.search(str(key)) for key in value)
