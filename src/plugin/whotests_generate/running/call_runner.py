"""Runs one piece of the user's code under the guard and the timer, and cleans up after it."""

from __future__ import annotations

import gc
import io
import logging
import os
import random
import shutil
import sys
import threading
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Callable

from whotests_core.limits import Timer, TooSlow, limit_memory

from ..cases.probes import Probes
from ..cases.protocol import Request
from .guard import Guard
from .loading import Loader
from .module_state import ModuleState
from .sleeping import Sleep
from .surroundings import Surroundings

CALL_CPU_SECONDS = 0.05
MOST_OUTPUT = 100_000
TOO_SLOW = "takes too long, or prints without end"


@dataclass
class Run:
    probes: frozenset[int]
    error: BaseException | None
    message: str
    # Why no test can be made of it, in words for the user; empty when one can.
    unusable: str
    blocked: list[tuple[str, str]]
    seconds: float
    slept: float
    used_files: bool
    used_random: bool
    changed_state: list[str]
    patches: list[str]


class Output(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() > MOST_OUTPUT:
            raise TooSlow
        return super().write(text)

    def take(self) -> str:
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        return text


class CallRunner:
    """Guards the process, and imports the module in it."""

    def __init__(self, request: Request, instrumented: bool = True) -> None:
        self.loader = Loader(request)
        self.probes = Probes()
        self.loader.probes = self.probes if instrumented else None
        self.guard = Guard()
        self.guard.install()
        self.timer = Timer()
        self._sleep = Sleep()
        self.out, self.err = Output(), Output()
        self.warned: list[Warning] = []
        self.timer.start(request["importSeconds"], waits_for_imports=False)
        try:
            self.module = self.loader.load()
        finally:
            self.timer.stop()
        # Under pytest, a log record is not printed.
        logging.getLogger().addHandler(logging.NullHandler())
        self.imported = frozenset(self.probes.hit)
        self.blocked_at_import = self.guard.blocked[:]
        self.guard.is_importing = False
        limit_memory(512, count_mappings=True)
        self._surroundings = Surroundings(request["module"].partition(".")[0])
        self.state = ModuleState(self.module)
        self._environment = dict(os.environ)
        self._variables = _raw_environment().copy()
        random.seed(0)
        self._random = random.getstate()
        gc.freeze()

    def run(self, action: Callable[[], object], cpu_seconds: float = CALL_CPU_SECONDS) -> Run:
        guard, error, threads = self.guard, None, threading.active_count()
        self.probes.hit.clear()
        self.probes.operands.clear()
        self.warned.clear()
        self._surroundings.reset()
        guard.blocked.clear()
        guard.used_files = guard.read_elsewhere = guard.wrote_home = False
        if self.out.closed or self.err.closed:
            self.out, self.err = Output(), Output()
        self.out.take()
        self.err.take()
        sys.stdout, sys.stderr, sys.stdin = self.out, self.err, NO_INPUT
        warnings.showwarning = self._warn  # type: ignore[assignment]
        if not warnings.filters or warnings.filters[0][0] != "always":
            warnings.simplefilter("always")
        started, self._sleep.skipped = time.process_time(), 0
        try:
            try:
                self.timer.start(cpu_seconds)
                action()
            finally:
                self.timer.stop()
        except BaseException as raised:
            self.timer.stop()
            error = raised
        message = self._message(error) if error else ""
        seconds, slept = time.process_time() - started, self._sleep.skipped
        self._sleep.skipped = None
        blocked = guard.blocked[:]
        probes, used_files = frozenset(self.probes.hit), guard.used_files
        unusable = self._why_unusable(error, threads)
        unusable = self._clean_up() or unusable
        used_random = random.getstate() != self._random
        if used_random:
            random.setstate(self._random)
        changed, patches = self.state.restore(), sorted(self._surroundings.patches)
        return Run(
            probes,
            error,
            message,
            unusable,
            blocked,
            seconds,
            slept,
            used_files,
            used_random,
            changed,
            patches,
        )

    def _message(self, error: BaseException) -> str:
        """An exception's `__str__` is the user's code too, but its lines must not count as covered."""
        hit = self.probes.hit.copy()
        try:
            return str(error)
        except Exception:
            return ""
        finally:
            self.probes.hit &= hit

    def _warn(self, warning: Warning, *_rest: Any, **_more: Any) -> None:
        # These come whenever the garbage of any earlier call is collected.
        if not isinstance(warning, ResourceWarning) and "never awaited" not in str(warning):
            self.warned.append(warning)

    def _why_unusable(self, error: BaseException | None, threads: int) -> str:
        if self.guard.blocked:
            return "does what the guard blocks"
        if self.timer.expired or isinstance(error, TooSlow):
            return TOO_SLOW
        if isinstance(error, (MemoryError, RecursionError)):
            return "runs out of memory"
        if self.guard.wrote_home:
            return "writes outside the working folder"
        if self.guard.read_elsewhere or self._surroundings.saw_machine:
            return "depends on this machine's files or variables"
        return "leaves a thread running" if threading.active_count() > threads else ""

    def empty_folder(self) -> None:
        os.makedirs(self.guard.folder, exist_ok=True)
        os.chdir(self.guard.folder)
        for entry in list(os.scandir()):
            with suppress(OSError):
                (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.remove)(entry.path)

    def _clean_up(self) -> str:
        folder, unusable = self.guard.folder, ""
        moved = True
        with suppress(OSError):
            moved = os.getcwd() != folder
        if moved or self.guard.used_files:
            self.empty_folder()
            unusable = "changes the working folder" * moved
        if _raw_environment() != self._variables:
            os.environ.clear()
            os.environ.update(self._environment)
            unusable = "changes environment variables"
        if sys.stdout is not self.out or sys.stderr is not self.err or self.out.closed or self.err.closed:
            unusable = "replaces or closes a standard stream"
        return unusable


class NoInput(io.StringIO):
    """Fails as stdin does under pytest."""

    def read(self, *_: Any) -> Any:
        raise OSError("reading from stdin")

    readline = read

    def close(self) -> None:
        pass


NO_INPUT = NoInput()


def _raw_environment() -> dict[Any, Any]:
    """Comparing os.environ itself decodes every variable, which costs as much as a call."""
    return getattr(os.environ, "_data", None) or dict(os.environ)
