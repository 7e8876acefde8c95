"""Gives each job its own copy of the test database. An adapter's `database` part has these functions:

- `fixtures_of(item)`: the session fixtures that a test asks for only as it runs.
- `servers()`: the PostgreSQL servers that the project is configured to use.
- `make_templates(templates)`: from now on, the session's set-up works on databases of ours.
- `close_connections()`: closes those that can be opened anew with nothing lost.
- `use_copies(copies)`: from now on, this job works on its own copies of the templates.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import NoReturn, TypedDict

from whotests_sandbox.effects import CONNECT, DATABASE, Effect

from .postgresql import MAINTENANCE, Server, Session

#: A statement whose effect lasts as long as its connection.
CHANGES_CONNECTION = re.compile(
    r"\s*(SET\s+(?!LOCAL|CONSTRAINTS|TRANSACTION)|PRAGMA\s+\w+\s*=|CREATE\s+TEMP|ATTACH|LISTEN|PREPARE)", re.I
)


class Migrated(TypedDict):
    """A database as migrations left it, for jobs that set their session up themselves."""

    #: A PostgreSQL database, or an SQLite file.
    template: str
    #: Of what migrations depend on, apart from the code in `Catalog.inputs`.
    fingerprint: str


class Catalog(TypedDict):
    """What any job needs to know to use our databases. It holds no password."""

    journal: str
    prefix: str
    #: Of the servers that hold them.
    addresses: list[str]
    #: The project's own databases that were copied, and that jobs must not use in place of their copies.
    replaced: list[str]
    #: By the framework's name for the database.
    migrated: dict[str, Migrated]
    #: The project's files that migrations ran or imported.
    inputs: list[str]


class Databases:
    def __init__(self, catalog: Catalog, folder: str, give_up: Callable[[str], NoReturn]) -> None:
        self.catalog = catalog
        #: For SQLite files.
        self.folder = folder
        #: Ends this process. The tests then set their session up as they do under pytest.
        self.give_up = give_up
        self._is_maintaining = False

    def owns(self, effect: Effect) -> bool:
        if effect.kind == CONNECT:
            return effect.target in self.catalog["addresses"]
        is_maintenance = self._is_maintaining and effect.target == MAINTENANCE
        return effect.kind == DATABASE and (
            is_maintenance or effect.target.startswith(self.catalog["prefix"])
        )

    @contextlib.contextmanager
    def maintaining(self) -> Iterator[None]:
        """Lets the block connect to the database from which others are created."""
        before, self._is_maintaining = self._is_maintaining, True
        try:
            yield
        finally:
            self._is_maintaining = before

    @contextlib.contextmanager
    def session(self, server: Server) -> Iterator[Session]:
        try:
            with self.maintaining(), server.open() as session:
                yield session
        except Exception as error:
            self.give_up(f"a database could not be copied ({type(error).__name__})")

    def copy_theirs(self, session: Session, source: str, name: str) -> None:
        """Copies a database that we did not make."""
        if session.has_own_settings(source) or not session.is_quick_to_copy(source):
            self.give_up(f"the database {source} is in use, too large, or has settings of its own")
        session.copy(source, name)
        self.catalog["replaced"].append(source)


class Templates(Databases):
    """The databases on which the session is set up, once."""

    def __init__(
        self,
        catalog: Catalog,
        folder: str,
        give_up: Callable[[str], NoReturn],
        register: Callable[[Server], None],
        migrating: Callable[[], contextlib.AbstractContextManager[set[str]]],
    ) -> None:
        super().__init__(catalog, folder, give_up)
        self._register = register
        #: Encloses migrations, to fill `inputs`. Its set takes the names of more modules that they need.
        self.migrating = migrating
        self.servers: dict[str, Server] = {}

    def new_name(self, server: Server) -> str:
        if all(server.key != known.key for known in self.servers.values()):
            self.catalog["addresses"] += server.named_address()
            with self.session(server) as session:
                if not session.may_create():
                    self.give_up("the database's user may not create databases")
                self.catalog["addresses"] += session.real_address()
            self._register(server)
        name = f"{self.catalog['prefix']}t{len(self.servers)}"
        self.servers[name] = server
        return name

    def seal(self) -> None:
        """Called when the session is set up. Nothing can change the templates from then on."""
        for name, server in self.servers.items():
            with self.session(server) as session:
                if session.has_own_settings(name):
                    self.give_up("the test database has settings of its own")
                session.close_to_connections(name)


class Copies(Databases):
    """One job's databases. The next job of its lane drops them, and uses their names."""

    def __init__(
        self, catalog: Catalog, folder: str, give_up: Callable[[str], NoReturn], lane: str, migrates: bool
    ) -> None:
        super().__init__(catalog, folder, give_up)
        #: The job changes code that migrations depend on.
        self.migrates = migrates
        self._lane = lane
        self._count = 0

    def free_name(self, session: Session) -> str:
        self._count += 1
        name = f"{self.catalog['prefix']}{self._lane}_{self._count}_"
        session.drop_all(name)
        return name

    def copy_of(self, server: Server, template: str) -> str:
        with self.session(server) as session:
            name = self.free_name(session)
            session.copy(template, name)
        return name
