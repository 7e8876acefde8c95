"""Copies and drops databases on a PostgreSQL server, through the project's own driver."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from whotests_sandbox.descriptors import peer_of
from whotests_sandbox.drivers import on_postgresql
from whotests_sandbox.effects import CONNECT, on_port, on_unix_socket

DRIVERS = ("psycopg", "psycopg2")
#: The database that we connect to, in order to create and drop others.
MAINTENANCE = "postgres"
LARGEST_MEGABYTES = 256


class Server(NamedTuple):
    driver: str
    #: libpq's keywords, with the password.
    parameters: dict[str, Any]

    @classmethod
    def of(cls, driver: str, parameters: Mapping[str, Any]) -> Server:
        """`parameters` are those with which the project connects to any database there."""
        plain = {name: value for name, value in parameters.items() if isinstance(value, (str, int))}
        plain.pop("database", None)
        return cls(driver, {"connect_timeout": 10, **plain, "dbname": MAINTENANCE})

    @property
    def key(self) -> str:
        """Tells servers apart, and holds no secret."""
        place = [str(self.parameters.get(name, "")) for name in ("host", "port", "service")]
        return hashlib.sha256(repr(place).encode()).hexdigest()[:12]

    def named_address(self) -> list[str]:
        """Where the sandbox sees a driver connect."""
        return [each.target for each in on_postgresql(self.parameters) if each.kind == CONNECT]

    @contextlib.contextmanager
    def open(self) -> Iterator[Session]:
        with contextlib.closing(
            importlib.import_module(self.driver).connect(**self.parameters)
        ) as connection:
            connection.autocommit = True
            yield Session(connection)


class Session:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def _run(self, statement: str, *values: object) -> list[Any]:
        """The first column of the result."""
        with self._connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            return [row[0] for row in cursor.fetchall()] if cursor.description else []

    def real_address(self) -> list[str]:
        """Where the kernel sees a driver connect."""
        peer: Any = peer_of(self._connection.fileno())
        effects = on_port(CONNECT, *peer[:2]) if isinstance(peer, tuple) else on_unix_socket(CONNECT, peer)
        return [each.target for each in effects]

    def may_create(self) -> bool:
        return all(self._run("select rolcreatedb or rolsuper from pg_roles where rolname = current_user"))

    def exists(self, name: str) -> bool:
        return bool(self._run("select 1 from pg_database where datname = %s", name))

    def has_own_settings(self, name: str) -> bool:
        """A copy would lack what `ALTER DATABASE … SET` has set."""
        tables = "pg_db_role_setting join pg_database on pg_database.oid = setdatabase"
        return bool(self._run(f"select 1 from {tables} where datname = %s", name))

    def is_quick_to_copy(self, name: str) -> bool:
        """PostgreSQL refuses to copy a database that is in use, after keeping everyone out for 5 seconds."""
        users = "select 1 from pg_stat_activity where datname = %s and backend_type = 'client backend'"
        (size,) = self._run("select pg_database_size(%s)", name)
        return size <= LARGEST_MEGABYTES << 20 and not self._run(users, name)

    def copy(self, source: str, name: str) -> None:
        self._run(f"create database {_quoted(name)} template {_quoted(source)}")

    def close_to_connections(self, name: str) -> None:
        self._run(f"alter database {_quoted(name)} allow_connections false")

    def drop_all(self, prefix: str) -> None:
        for name in self._run("select datname from pg_database where strpos(datname, %s) = 1", prefix):
            users = "pg_stat_activity where datname = %s and usename = current_user"
            self._run(f"select pg_terminate_backend(pid) from {users}", name)
            self._run(f"drop database if exists {_quoted(name)}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
