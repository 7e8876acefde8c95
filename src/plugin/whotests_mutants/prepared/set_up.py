"""Runs a plan's fixtures, and ends the process before they do anything that jobs could not be given anew."""

from __future__ import annotations

import contextlib
import gc
import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any, NoReturn

import pytest
from whotests_core import audit
from whotests_core.modules import is_standard
from whotests_frameworks import adapters
from whotests_frameworks.database_journal import Journal, drop_abandoned
from whotests_frameworks.databases import Catalog, Templates
from whotests_frameworks.postgresql import Server
from whotests_plugin.project import Project
from whotests_sandbox.allowance import is_allowed
from whotests_sandbox.descriptors import open_descriptors
from whotests_sandbox.effects import FILE, Effect, is_within
from whotests_sandbox.hook import Hook
from whotests_sandbox.learned import Setting, is_cache
from whotests_sandbox.undo import UndoLog

from .code_that_ran import CodeThatRan
from .files import make_scratch
from .open_files import Closed, close_for_forking
from .plans import Plan

#: A set-up that is quicker than this is left to each job, which can then change any of its code.
_LEAST_SECONDS = 0.03
#: A thread that was told to end gets this long.
_THREAD_SECONDS = 0.2
#: In a tuple, where libraries that freeze time do not look for it.
_CLOCK = (time.perf_counter,)


class SetUp:
    """`report` sends the keeper a message: `server`, and then `ready` or `failed`."""

    def __init__(
        self, setting: Setting, project: Project, journal: Journal, report: Callable[..., None]
    ) -> None:
        self._setting, self._journal, self._report = setting, journal, report
        self._undo = UndoLog(setting["folder"])
        self._seconds = _CLOCK[0]()
        self.code = CodeThatRan(project)
        #: What it wrote where the user allows it. That is neither saved nor put back.
        self.allowed_files: set[str] = set()
        self.catalog = Catalog(
            journal=journal.path, prefix=journal.prefix, addresses=[], replaced=[], migrated={}, inputs=[]
        )
        self.templates = Templates(
            self.catalog, setting["scratch"], self.give_up, self._register, self.code.migrating
        )
        self._patches: list[tuple[dict[str, Any], str, Any]] = []
        self._random: Any = None

    def give_up(self, why: str) -> NoReturn:
        self._end("failed", why)
        os._exit(0)

    def _end(self, *message: Any) -> None:
        self.catalog["inputs"] = sorted(self.code.migration_inputs)
        self._report(*message, self.catalog, _CLOCK[0]() - self._seconds)

    def _register(self, server: Server) -> None:
        self._report("server", server)
        self._journal.add(server)
        with self.templates.maintaining():
            drop_abandoned(self._setting["folder"], [server])

    def run(self, plan: Plan, item: pytest.Item, at_import: Closed | None) -> None:
        """It returns only when jobs can be forked."""
        gc.unfreeze()
        tempfile.tempdir = make_scratch(self._setting["scratch"])
        os.environ["TMPDIR"] = os.environ["PYTEST_DEBUG_TEMPROOT"] = tempfile.tempdir
        hook = Hook(fenced=False)
        hook.install()
        audit.listen("os.fork", lambda *_: hook.check and self.give_up("it starts a process"))
        descriptors, threads, state = set(open_descriptors()), set(threading.enumerate()), random.getstate()
        standard = [(names, dict(names)) for names in _standard_namespaces()]

        hook.check = self._check
        for framework, part in adapters.parts("database").items():
            with adapters.guarded(framework):
                part.make_templates(self.templates)
        started = _CLOCK[0]()
        with self.code.watching():
            if not plan.set_up(item):
                self.give_up("it failed")
        is_worthwhile = _CLOCK[0]() - started >= _LEAST_SECONDS or self.catalog["addresses"] or at_import
        self._remove_patches(standard)
        if not is_worthwhile and not self._undo.paths():
            self.give_up("")
        closed = close_for_forking(set(open_descriptors()) - descriptors)
        for thread in set(threading.enumerate()) - threads:
            with contextlib.suppress(RuntimeError, AssertionError):  # One that C code started.
                thread.join(_THREAD_SECONDS)
        if any(thread.is_alive() for thread in set(threading.enumerate()) - threads):
            self.give_up("it leaves a thread running")
        if closed is None:
            self.give_up("it leaves a connection or a file open")
        self.templates.seal()
        hook.check = None

        # A fork seeds `random` anew.
        self._random = random.getstate() if random.getstate() != state else None
        # Each job's `tmp_path` lies in its own scratch folder.
        item.config._tmp_path_factory._basetemp = None  # type: ignore[attr-defined]
        self._end("ready", [mine + theirs for mine, theirs in zip(closed, at_import or ([], []))])

    def _check(self, effect: Effect, _: FrameType) -> None:
        ours = (self._setting["scratch"], self._setting["folder"])
        if self.templates.owns(effect) or is_cache(effect):
            return
        if effect.kind != FILE:
            self.give_up(f"it would {effect.verb} {effect.target}")
        if is_allowed(effect, self._setting["allowed"]):
            self.allowed_files.add(effect.target)
        elif not any(is_within(effect.target, folder) for folder in ours):
            try:
                self._undo.save(effect.target, effect.detail, with_contents=effect.verb == "move")
            except OSError as error:
                self.give_up(f"{effect.target} could not be saved: {error.strerror}")

    def _remove_patches(self, standard: list[tuple[dict[str, Any], dict[str, Any]]]) -> None:
        """A fixture may have frozen the clock or mocked `open`. Lanes need the real ones."""
        for names, before in standard:
            for name, old in before.items():
                if names.get(name, old) is not old and (callable(old) or isinstance(old, ModuleType)):
                    self._patches.append((names, name, names[name]))
                    names[name] = old

    def resume(self) -> None:
        """In a job's process: makes it as the set-up left it."""
        for names, name, value in self._patches:
            names[name] = value
        if self._random:
            random.setstate(self._random)


def _standard_namespaces() -> list[dict[str, Any]]:
    """Those of the standard library's modules, and of ours."""
    spaces = {name: vars(module) for name, module in list(sys.modules.items()) if type(module) is ModuleType}
    return [
        names
        for name, names in spaces.items()
        if name in sys.builtin_module_names
        or name.startswith("whotests_")
        or is_standard(names.get("__file__") or "")
    ]
