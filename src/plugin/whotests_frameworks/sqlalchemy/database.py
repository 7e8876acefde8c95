"""The databases of SQLAlchemy's engines. `databases.py` describes the functions."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable
from typing import Any

from sqlalchemy import event
from sqlalchemy.engine import Connection, Engine

from ..databases import CHANGES_CONNECTION, Copies, Templates
from ..postgresql import DRIVERS, MAINTENANCE, Server

#: A server's key, and a database there.
_Database = tuple[str, str]

_templates: dict[_Database, str] = {}
#: Engines that had connected when their pools were emptied, and those whose connections hold a state.
_connected: list[Any] = []
_changed: set[Any] = set()
#: Gives the database to connect to in place of the project's.
_choose: Callable[[Server, str], str]


def fixtures_of(item: Any) -> list[str]:
    return []


def servers() -> list[Server]:
    return [_place_of(engine)[0] for engine in _live(Engine) if _is_postgresql(engine.dialect)]


def make_templates(templates: Templates) -> None:
    global _choose

    def template_of(server: Server, database: str) -> str:
        # A connection to the first is made to create databases, and the second is ours already.
        if database == MAINTENANCE or database.startswith(templates.catalog["prefix"]):
            return database
        if (server.key, database) not in _templates:
            name = _templates[server.key, database] = templates.new_name(server)
            with templates.session(server) as session:
                templates.copy_theirs(session, database, name)
        return _templates[server.key, database]

    def note_change(connection: Any, _: Any, statement: str, *__: Any) -> None:
        if statement.lstrip().upper().startswith(("CREATE DATABASE", "DROP DATABASE", "ALTER DATABASE")):
            templates.give_up("the set-up manages databases itself")
        if CHANGES_CONNECTION.match(statement):
            _changed.add(connection.engine.pool)

    _choose = template_of
    event.listen(Engine, "do_connect", _redirect)
    event.listen(Engine, "before_cursor_execute", note_change)
    for engine in _connected:
        template_of(*_place_of(engine))


def close_connections() -> None:
    gc.collect()
    busy = _changed | {each.engine.pool for each in _live(Connection) if _is_open(each)}
    for engine in _live(Engine):
        if engine.pool in busy or getattr(engine.dialect, "is_async", False):
            continue
        if _is_postgresql(engine.dialect):
            if getattr(engine.pool, "checkedin", bool)():
                _connected.append(engine)
            engine.dispose()
        elif engine.dialect.name == "sqlite" and not _is_in_memory(engine.url):
            engine.dispose()


def use_copies(copies: Copies) -> None:
    global _choose
    known: dict[str, Server] = {}

    @functools.cache
    def copy_of(key: str, database: str) -> str:
        return copies.copy_of(known[key], _templates[key, database])

    def choose(server: Server, database: str) -> str:
        known[server.key] = server
        return copy_of(server.key, database) if (server.key, database) in _templates else database

    _choose = choose


def _redirect(dialect: Any, _: Any, arguments: list[Any], parameters: dict[str, Any]) -> Any:
    keyword = "dbname" if "dbname" in parameters else "database"
    if not _is_postgresql(dialect) or any(arguments) or keyword not in parameters:
        return None
    name = _choose(Server.of(dialect.driver, parameters), parameters[keyword])
    # The engine uses the same parameters for every connection, so they stay as they are.
    return dialect.connect(*arguments, **{**parameters, keyword: name})


def _live(kind: type) -> list[Any]:
    return [each for each in gc.get_objects() if issubclass(type(each), kind)]


def _is_open(connection: Any) -> bool:
    return "engine" in vars(connection) and not getattr(connection, "closed", True)


def _is_postgresql(dialect: Any) -> bool:
    return dialect.name == "postgresql" and dialect.driver in DRIVERS


def _is_in_memory(url: Any) -> bool:
    return not url.database or ":memory:" in url.database or "mode=memory" in str(url)


def _place_of(engine: Any) -> tuple[Server, str]:
    parameters = engine.dialect.create_connect_args(engine.url)[1]
    return Server.of(engine.dialect.driver, parameters), engine.url.database or MAINTENANCE
