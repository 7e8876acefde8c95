"""What code may do in a session with the project's fixtures: it may change the tests' own data, and no other.

A database is the tests' own when it is in memory or in the scratch folder, on a server that this session
started, or an SQLite file in the folder of the tests. Any other must have `test` in its name, and an
SQLite file must also be new or have no rows.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

from whotests_core import audit
from whotests_sandbox import fence
from whotests_sandbox.allowance import is_allowed, resolve_entries
from whotests_sandbox.descriptors import open_outlets
from whotests_sandbox.effects import CONNECT, DATABASE, FILE, SQLITE_SIDE_FILES, Effect, is_within, on_port
from whotests_sandbox.hook import Denied, Hook
from whotests_sandbox.learned import _listening_ports as listening_ports
from whotests_sandbox.undo import main_file, remove_tree

#: Who is running: pytest as it loads the project, a fixture that the project's tests use, or our own code.
LOADING, FIXTURE, INVENTED = range(3)

_TEST_DATABASE = re.compile(r"^(test(s|ing)?|pytest)[_-].|.[_-]test(s|ing)?([_-]|\d*$)", re.IGNORECASE)
_TEST_PATH = re.compile(r"(^|[\W_])(test(s|ing)?|te?mp)([\W_]|db|$)", re.IGNORECASE)
_TESTS_SCRATCH = re.compile(r"(^|/)tests?/[._]?te?mp/")
#: These connect to another database only to create or drop the tests' own.
_CREATORS = re.compile(r"django\.db\.backends\.\w+\.creation|sqlalchemy_utils\.functions|pytest_postgresql")
_MAINTENANCE = ("postgres", "template1", "None")
_BOOKKEEPING = ("alembic_version", "sqlite_sequence")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyaddr", "socket.gethostbyname", "socket.getnameinfo")
_SQLITE = "sqlite"


class _DatabaseHook(Hook):
    """Tells, in each effect of a connection, which database it is to."""

    def _report(self, effects: Iterable[Effect], frame: FrameType) -> None:
        effects = list(effects)
        if effects and effects[-1].kind == DATABASE:
            effects[:-1] = [each._replace(detail=effects[-1].target) for each in effects[:-1]]
        elif len(effects) > len(SQLITE_SIDE_FILES) and effects[-1].target.endswith(SQLITE_SIDE_FILES):
            effects = [each._replace(detail=_SQLITE) for each in effects]
        super()._report(effects, frame)


class Policy:
    """Where there is a fence, making one forks: the caller goes on in the child, under its parent.

    Both processes judge effects. They share who is running through memory, and what they have learned through
    a file.
    """

    def __init__(self, root: str, scratch: str, allowed: Sequence[str], wants_fence: bool) -> None:
        self._root, self._scratch, self._allowed = root, scratch, allowed
        self._running = mmap.mmap(-1, 1)
        self._notes = os.path.join(scratch, "policy.log")
        self._writing = os.open(self._notes, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._reading = os.open(self._notes, os.O_RDONLY)
        #: `own`: paths that set-up made. `new`: paths that our code made. `server`: those of own databases.
        self._known: dict[str, set[str]] = {"own": set(), "new": set(), "server": set()}
        self._blocked: list[Effect] = []
        self._earlier_ports = listening_ports()
        self._outlets = set() if sys.platform == "win32" else open_outlets()
        self.why_unfenced = fence.why_absent(wants_fence)
        if not self.why_unfenced:
            supervisor = fence.Supervisor()
            if pid := fence.fork():
                supervisor.start(self._admits)
                os._exit(os.waitpid(pid, 0)[1] and 1)
            supervisor.close_in_child()
            fence.end_with_parent()
            # A descriptor's position is shared with the parent.
            self._reading, self._entrance = os.open(self._notes, os.O_RDONLY), supervisor.entrance

    def enter(self) -> None:
        """Holds for the rest of the process."""
        if not self.why_unfenced:
            fence.enter(self._entrance)
        hook = _DatabaseHook(not self.why_unfenced)
        hook.install()
        hook.check = self._check
        for event in _LOOKUPS:
            audit.listen(event, self._look_up)

    @contextlib.contextmanager
    def running(self, who: int) -> Iterator[None]:
        earlier, self._running[0] = self._running[0], who
        try:
            yield
        finally:
            self._running[0] = earlier

    def set_running(self, who: int) -> None:
        self._running[0] = who

    def take_blocked(self) -> list[Effect]:
        """What was blocked since the last call."""
        self._catch_up()
        blocked, self._blocked = self._blocked, []
        return blocked

    def close_inherited(self) -> None:
        """Loading may have opened the development database, and neither layer sees what is already open."""
        if sys.platform == "win32":
            return
        self._catch_up()
        # Our own log is opened after the first list.
        own = {_identity(path) for path in (self._notes, *self._own_files())}
        with open(os.devnull, "r+b") as nothing:
            for descriptor in open_outlets() - self._outlets:
                if _identity(descriptor) not in own:
                    os.dup2(nothing.fileno(), descriptor)

    def remove_new_files(self) -> None:
        self._catch_up()
        for path in self._known["new"]:
            with contextlib.suppress(OSError):
                remove_tree(path)

    def _own_files(self) -> Iterator[str]:
        for path in (self._scratch, *self._known["own"]):
            yield path
            yield from (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)

    def _check(self, effect: Effect, frame: FrameType | None) -> None:
        if not self._admits(effect, frame):
            raise Denied(f"WhoTests blocked this: it would {effect.verb} {effect.target}")

    def _look_up(self, args: tuple[Any, ...], frame: FrameType) -> None:
        """A test of an invented host name would depend on the network. psycopg looks its server up first."""
        host, port = str(args[0] or ""), args[1] if len(args) > 1 and isinstance(args[1], int) else 1
        effect = next(iter(on_port(CONNECT, host, port)), Effect(CONNECT, "look up", host))
        is_free = effect.target.startswith("localhost:") or _is_called_by(re.compile("psycopg"), frame)
        if self._running[0] == INVENTED and not is_free:
            self._check(effect._replace(verb="look up"), frame)

    def _admits(self, effect: Effect, frame: FrameType | None = None) -> bool:
        is_scratch = effect.kind in (FILE, CONNECT) and is_within(effect.target, self._scratch)
        if is_scratch or (effect.kind == FILE and "__pycache__" in effect.target.split(os.sep)):
            return True
        self._catch_up()
        if effect.kind == FILE:
            refused = self._refused_file(effect)
        elif effect.kind == DATABASE or (effect.kind == CONNECT and effect.detail):
            refused = self._refused_database(effect, frame)
        elif effect.kind == CONNECT:
            refused = None if self._is_own_server(effect.target) or self._running[0] == LOADING else effect
        else:
            refused = effect if self._running[0] == INVENTED else None
        if refused is None or is_allowed(effect, self._allowed):
            return True
        self._note("blocked", refused[:3])
        return False

    def _refused_file(self, effect: Effect) -> Effect | None:
        who, path = self._running[0], effect.target
        main = main_file(path)
        is_new = not os.path.lexists(main)
        is_own = any(is_within(main, each) for each in self._known["own"])
        shown = os.path.relpath(main, self._root) if is_within(main, self._root) else os.path.basename(main)
        shown = shown.replace(os.sep, "/")
        # A killed run of the tests leaves their own temporary folder behind.
        is_own = is_own or bool(_TESTS_SCRATCH.search(shown))
        if effect.detail == _SQLITE and who != LOADING:
            is_among_tests = not {"test", "tests"}.isdisjoint(shown.split("/")[:-1])
            if not (
                is_among_tests or (_TEST_PATH.search(shown) and (is_own or is_new or _has_no_rows(main)))
            ):
                return Effect(DATABASE, "use the database", shown)
        elif who == INVENTED and not is_own:
            return effect
        elif not is_new:
            return None
        if not is_own:
            self._note("own", main)
        if is_new and who == INVENTED:
            self._note("new", main)
        return None

    def _refused_database(self, effect: Effect, frame: FrameType | None) -> Effect | None:
        name, server = effect[2:4] if effect.kind == DATABASE else (effect.detail, effect.target)
        who = self._running[0]
        is_creating = who == FIXTURE and name in _MAINTENANCE and _is_called_by(_CREATORS, frame)
        if _TEST_DATABASE.search(name) or is_creating or self._is_new_server(server):
            if server not in self._known["server"]:
                for spelling in resolve_entries([server], self._root):
                    self._note("server", spelling)
            return None
        return None if who == LOADING else Effect(DATABASE, "use the database", name)

    def _is_own_server(self, server: str) -> bool:
        return server in self._known["server"] or self._is_new_server(server)

    def _is_new_server(self, server: str) -> bool:
        """Only Linux tells which ports are listening."""
        if os.path.isabs(server):
            return any(is_within(server, each) for each in (self._scratch, *self._known["own"]))
        return server not in self._earlier_ports and server in listening_ports()

    def _note(self, what: str, value: Any) -> None:
        os.write(self._writing, json.dumps([what, value]).encode() + b"\n")

    def _catch_up(self) -> None:
        for line in b"".join(iter(lambda: os.read(self._reading, 1 << 16), b"")).splitlines():
            what, value = json.loads(line)
            if what == "blocked":
                self._blocked.append(Effect(*value))
            else:
                self._known[what].add(value)


def _is_called_by(modules: re.Pattern[str], frame: FrameType | None) -> bool:
    return any(modules.match(each.f_globals.get("__name__", "")) for each, _ in walk_stack(frame))


def _identity(file: str | int) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.stat(file)
        return status.st_dev, status.st_ino
    return None


def _has_no_rows(path: str) -> bool:
    import sqlite3

    # Rows may be waiting in the write-ahead log, which `immutable` does not read.
    if os.path.exists(path + "-wal"):
        return False
    listing = "select name from sqlite_master where type = 'table'"
    uri = f"{Path(path).as_uri()}?immutable=1"
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
        tables = [name for (name,) in database.execute(listing)]
        quoted = [name.replace('"', '""') for name in tables if name not in _BOOKKEEPING]
        return not any(database.execute(f'select 1 from "{name}"').fetchone() for name in quoted)
    return False
