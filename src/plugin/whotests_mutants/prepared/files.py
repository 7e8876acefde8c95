"""The files that a set-up leaves. They are saved, taken away again, and given to each job.

A job that runs alone gets them in their places. A job that runs beside others gets only the SQLite databases,
as copies in its scratch folder, and is started again alone if it touches one in any other way.
"""

from __future__ import annotations

import filecmp
import functools
import importlib
from collections.abc import Callable, Iterable
from typing import Any, TypedDict

from whotests_core import audit
from whotests_core.unpatched import os
from whotests_sandbox.effects import FILE, PROGRAM, Effect
from whotests_sandbox.hook import on_sqlite
from whotests_sandbox.undo import UndoLog, copy_file

from ..trial import Trial
from .open_files import Closed, is_sqlite


class Saved(TypedDict):
    #: For each SQLite database, the file that holds its content.
    databases: dict[str, str]
    logs: list[str]
    #: There are other files too, so every job must run alone.
    alone: bool


def save_and_undo(undo: UndoLog, folder: str, closed: Closed) -> Saved:
    """Saves in `folder` what the set-up changed, and puts back what was there before."""
    changed, log = undo.paths(), UndoLog(folder)
    for path, existed in changed.items():
        versions = (path, undo.copy_of(path))
        is_same = all(map(os.path.isfile, versions)) and filecmp.cmp(*versions, shallow=False)
        if not is_same and (existed or os.path.lexists(path)):
            log.save(path, with_contents=not existed)
    inside = (os.path.join(base, name) for base, _, names in os.walk(_scratch_in(folder)) for name in names)
    databases = filter(is_sqlite, {*changed, *log.paths(), *closed.databases, *inside})
    sources = {path: log.copy_of(path) if path in log.paths() else path for path in databases}
    undo.restore()
    alone = any(path not in sources and path not in closed.logs for path in log.paths())
    return {"databases": sources, "logs": closed.logs, "alone": alone}


def _scratch_in(folder: str) -> str:
    return os.path.join(folder, "tmp")


def make_scratch(folder: str) -> str:
    """The set-up's temporary folder, which stays as the set-up leaves it."""
    os.makedirs(_scratch_in(folder))
    return _scratch_in(folder)


def put_in_place(undo: UndoLog, folder: str) -> None:
    log = UndoLog(folder)
    for path, exists in log.paths().items():
        undo.save(path, with_contents=not exists)
    if log.paths():
        log.apply()


def use_own_files(trial: Trial, saved: Saved | None = None) -> None:
    """Gives the job copies of the SQLite files that its set-up left, and of those that its tests use."""
    sources = {**{path: path for path in trial.job["sqliteFiles"]}, **(saved["databases"] if saved else {})}
    logs = saved["logs"] if saved else []
    if sources or logs:
        trial.check_first(_JobFiles(trial, sources, logs).admits)


class _JobFiles:
    def __init__(self, trial: Trial, sources: dict[str, str], logs: list[str]) -> None:
        alone = trial.job["terms"]["alone"]
        self._scratch, self._refuse, self._logs = trial.scratch, trial.refuse, logs
        self._sources = {} if alone else sources
        self._absent = set() if alone else {*sources, *logs}
        self._copies: dict[str, str] = {}
        self._is_copying = False
        self._names = {os.path.basename(path) for path in (*self._sources, *logs)}
        audit.listen("open", lambda args, _: self._on_open(args[0], args[2]))
        for module in map(importlib.import_module, ("sqlite3", "sqlite3.dbapi2") if self._sources else ()):
            vars(module)["connect"] = functools.partial(self._connect, module.connect)

    def admits(self, effect: Effect) -> bool:
        is_absent = effect.kind == FILE and effect.target in self._absent
        if is_absent or (effect.kind == PROGRAM and self._sources):
            self._refuse("alone", f"It would {effect.verb} {effect.target}.")
        return False

    def _on_open(self, name: Any, flags: int) -> None:
        if self._is_copying or os.path.basename(os.fsdecode(name)) not in self._names:
            return
        path = os.path.realpath(os.fsdecode(name))
        if path in self._logs and not flags & os.O_WRONLY:
            self._refuse("plain", f"It reads {path}, which was opened before the fork.")
        if path in self._sources:
            self._refuse("alone", f"It reads {path}.")

    def _connect(self, connect: Callable[..., Any], database: Any, *args: Any, **options: Any) -> Any:
        name = os.fsdecode(database)
        location, mark, query = name.partition("?") if name.startswith("file:") else (name, "", "")
        paths: Iterable[str] = (effect.target for effect in on_sqlite(location) if "mode=memory" not in query)
        for path in filter(self._sources.__contains__, paths):
            database = self._copy_of(path)
            database = f"file:{database}{mark}{query}" if name.startswith("file:") else database
        return connect(database, *args, **options)

    def _copy_of(self, path: str) -> str:
        if path not in self._copies:
            copy = os.path.join(self._scratch, f"database-{len(self._copies)}.sqlite3")
            self._is_copying = True
            for suffix in ("", "-wal"):
                if os.path.exists(self._sources[path] + suffix):
                    copy_file(self._sources[path] + suffix, copy + suffix)
            self._is_copying, self._copies[path] = False, copy
        return self._copies[path]
