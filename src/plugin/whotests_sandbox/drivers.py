"""Database drivers. Those in C connect without an audit event, and the kernel sees no database's name."""

from __future__ import annotations

import functools
import hashlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from whotests_core.unpatched import os

from .effects import CONNECT, DATABASE, Effect, on_file, on_port, on_unix_socket

Report = Callable[[Iterable[Effect], FrameType], None]
#: By module: the function that every connection goes through, and what a call of it does.
Drivers = dict[str, tuple[str, Callable[..., list[Effect]]]]


def _server(host: object, port: object, name: object) -> list[Effect]:
    host, port = str(host or "localhost"), int(str(port))
    effects = on_unix_socket(CONNECT, host) if host.startswith("/") else on_port(CONNECT, host, port)
    return [*effects, Effect(DATABASE, "use the database", str(name), effects[0].target if effects else "")]


def on_postgresql(given: Mapping[str, Any]) -> list[Effect]:
    host = str(given.get("host") or os.environ.get("PGHOST", "")).partition(",")[0]
    port = str(given.get("port") or os.environ.get("PGPORT", 5432)).partition(",")[0]
    name = given.get("dbname") or os.environ.get("PGDATABASE") or given.get("user") or "(default)"
    return _server(f"{host}/.s.PGSQL.{port}" if host.startswith("/") else host, port, name)


def _psycopg(*args: Any, **_: Any) -> list[Effect]:
    conninfo = next((each for each in args if isinstance(each, str)), "")
    return on_postgresql(sys.modules["psycopg.conninfo"].conninfo_to_dict(conninfo))


def _psycopg2(dsn: str, *_: Any, **__: Any) -> list[Effect]:
    return on_postgresql(sys.modules["psycopg2.extensions"].parse_dsn(dsn))


def _asyncpg(*, addr: Any, params: Any, **_: Any) -> list[Effect]:
    host, port = addr if isinstance(addr, tuple) else (addr, 0)
    return _server(host, port, params.database)


def _by_keywords(default_port: int, *_: Any, **given: Any) -> list[Effect]:
    host = given.get("unix_socket") or given.get("unix_sock") or given.get("host")
    return _server(host, given.get("port") or default_port, given.get("database") or given.get("db"))


def _by_arguments(driver: str, *args: Any, **options: Any) -> list[Effect]:
    """The arguments may hold a password, so only their hash is kept."""
    digest = hashlib.sha256(repr((args, options)).encode()).hexdigest()[:8]
    return [Effect(CONNECT, "connect through", f"{driver} ({digest})")]


def _file(*args: Any, **options: Any) -> list[Effect]:
    path = os.fsdecode(args[0] if args else options.get("database", ""))
    is_kept = path and not path.startswith(":") and not options.get("read_only")
    return on_file("write", path, True) if is_kept else []


_DRIVERS: Drivers = {
    "psycopg": ("BaseConnection._connect_gen", _psycopg),
    "psycopg2": ("_connect", _psycopg2),
    "asyncpg.connect_utils": ("_connect_addr", _asyncpg),
    "pg8000.core": ("CoreConnection.__init__", functools.partial(_by_keywords, 5432)),
    "MySQLdb.connections": ("Connection.__init__", functools.partial(_by_keywords, 3306)),
    "pymysql.connections": ("Connection.__init__", functools.partial(_by_keywords, 3306)),
}
#: The fence sees as much of these as a wrapper would.
_UNFENCED_DRIVERS: Drivers = {
    "duckdb": ("connect", _file),
    **{
        name: ("connect", functools.partial(_by_arguments, name))
        for name in ("pyodbc", "pymssql", "cx_Oracle", "oracledb", "mariadb", "mysql.connector")
    },
}


def watch(report: Report, fenced: bool) -> None:
    """Wraps the drivers that are imported, and the others when they are."""
    finder = _WrapAfterImport(_DRIVERS if fenced else {**_DRIVERS, **_UNFENCED_DRIVERS}, report)
    for name in finder.drivers.keys() & sys.modules.keys():
        finder.wrap(sys.modules[name])
    sys.meta_path.insert(0, finder)


class _WrapAfterImport:
    def __init__(self, drivers: Drivers, report: Report) -> None:
        self.drivers, self._report = drivers, report

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in self.drivers:
            return None
        finders = (each for each in sys.meta_path if hasattr(each, "find_spec"))
        others = (each for each in finders if not isinstance(each, _WrapAfterImport))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                self.wrap(module)

            vars(spec.loader)["exec_module"] = execute_and_wrap
        return spec

    def wrap(self, module: ModuleType) -> None:
        place, effects_of = self.drivers.get(module.__name__, ("", _file))
        class_name, _, name = place.rpartition(".")
        owner = getattr(module, class_name, None) if class_name else module
        original = getattr(owner, "__dict__", {}).get(name)
        if original is None:
            return
        function = original.__func__ if isinstance(original, classmethod) else original

        @functools.wraps(function)
        def checked(*args: Any, **options: Any) -> Any:
            try:
                effects = effects_of(*args, **options)
            except Exception:
                effects = _by_arguments(module.__name__, *args, **options)
            self._report(effects, sys._getframe(1))
            return function(*args, **options)

        setattr(owner, name, classmethod(checked) if isinstance(original, classmethod) else checked)
