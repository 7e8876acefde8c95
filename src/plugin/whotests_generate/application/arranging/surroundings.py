"""Finds the fixtures that give a session, an application and a client."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..session.project import Project, import_file, is_installed
from ..session.script import Script

#: Words in the name of a fixture that is logged in.
LOGGED_IN = re.compile(r"(?<!un)auth|logged|user|admin|staff|owner|member|super")
_PREPARES = re.compile(r"(^|_)(defaults?|settings?|config|seed(ed)?|init|tables|schema|database|db)(_|$)")


class Client(NamedTuple):
    name: str
    is_async: bool
    #: The REST framework's.
    is_api: bool


def find_session(project: Project) -> None:
    """Also finds out whether tests share their data."""
    orm = project.orm
    if not orm or not orm.NEEDS_SESSION:
        project.background = (orm.FIXTURE,) if orm else ()
        return

    def expression(name: str, value: Any) -> str | None:
        holds = orm.is_session(getattr(value, "session", None))
        return name if orm.is_session(value) else f"{name}.session" if holds else None

    for name, found in _fixtures(project, r"(^|_)(session|db|database|dbsession)$", expression):
        project.session, project.session_fixtures = found, (name,)
        return
    # Flask-SQLAlchemy's object, which needs the context that a fixture has pushed.
    for module, name, value in _globals():
        if type(value).__module__.startswith("flask_sqlalchemy") and type(value).__name__ == "SQLAlchemy":
            session = f"{project.member(module, name)}.session"
            for fixtures in [
                (),
                *((each,) for each in project.own_fixtures if re.search("app|context", each)),
            ]:
                if project.look(Script(fixtures=fixtures), lambda _: bool(value.session.connection())):  # noqa: B023
                    project.session, project.session_fixtures = session, fixtures
                    return


def note_isolation(project: Project, *fixtures: str) -> None:
    """Without a fixture of the project's that is made for each test, nothing removes a test's rows."""
    used = project.closure(*fixtures, *project.session_fixtures) | project.automatic
    own = [project.fixtures[name] for name in used if not is_installed(project.fixtures[name].func)]
    is_reset = any(each.scope == "function" and _touches_data(each.func) for each in own)
    project.is_isolated = is_reset or not project.orm or not project.orm.NEEDS_SESSION


def _touches_data(function: Any) -> bool:
    names = " ".join(inspect.unwrap(function).__code__.co_names)
    return bool(
        re.search(r"rollback|drop|create_all|truncate|delete|create_engine|create_app|init_db", names)
    )


def find_client(project: Project, is_api: bool) -> Client | None:
    """One that nobody is logged in to."""
    names = sorted(
        (name for name in project.own_fixtures if not LOGGED_IN.search(name)),
        key=lambda name: ("api" in name) != is_api,
    )
    return next((found for _, found in _fixtures(project, "client", client_of, names)), None)


def client_of(name: str, value: Any) -> Client | None:
    classes = [each.__name__ for each in type(value).__mro__]
    is_client = any(each.endswith("Client") for each in classes) and hasattr(value, "post")
    return Client(name, "AsyncClient" in classes, "APIClient" in classes) if is_client else None


def find_application(
    project: Project, views: Any, files: list[str]
) -> tuple[str, Any, tuple[str, ...]] | None:
    """The expression for it, the object, and the fixtures that give it."""

    def inside(name: str, value: Any) -> tuple[str, Any] | None:
        paths = ["", ".application", ".app", "._transport.app"]
        found = [(name + path, _follow(value, path)) for path in paths]
        return next((each for each in found if views.is_application(each[1])), None)

    for pattern in (r"(^|_)app(lication)?$", "client"):
        for name, found in _fixtures(project, pattern, inside):
            return found[0], found[1], (name,)
    for path in [None, *files]:
        if path:
            import_file(path)
        for module, name, value in _globals():
            if views.is_application(value):
                return project.member(module, name), value, ()
    return None


def preparing_fixtures(project: Project) -> list[str]:
    """Those that may put in place what every page needs, such as settings that are kept in the database."""
    names = [name for name in project.own_fixtures if _PREPARES.search(name)]
    return [name for name in names if name not in (*project.background, *project.session_fixtures)]


def _fixtures(
    project: Project, pattern: str, read: Callable[[str, Any], Any], names: list[str] | None = None
) -> Iterator[tuple[str, Any]]:
    for name in project.own_fixtures if names is None else names:
        if re.search(pattern, name):
            found = project.look(script_for(project, name), lambda scope: read(name, scope[name]))  # noqa: B023
            if found:
                yield name, found


def script_for(project: Project, fixture: str) -> Script:
    is_async = project.is_async(fixture)
    fixtures = tuple(dict.fromkeys([fixture, *project.background]))
    return Script(fixtures=fixtures, is_async=is_async, mark=project.async_mark() * is_async)


def _follow(value: Any, path: str) -> Any:
    for name in path.split(".")[1:]:
        value = getattr(value, name, None)
    return value


def _globals() -> Iterator[tuple[str, str, Any]]:
    """Those of the project's modules that tests can import. One that is named for the job comes first."""
    modules = [
        (name, module)
        for name, module in list(sys.modules.items())
        if not re.search(r"conftest|(^|\.)test|^whotests_|^__main__", name) and not is_installed(module)
    ]
    for name, module in sorted(
        modules, key=lambda each: not re.search(r"(extensions|main|app|db|database)$", each[0])
    ):
        yield from (
            (name, key, value) for key, value in list(vars(module).items()) if not key.startswith("_")
        )
