"""A process that has started pytest, and waits just before the project's code would be imported.

It imports no library ahead of a run. An import can depend on variables, `sys.path`, warning filters and
patches that plugins and conftest.py set up later, and tests can see what is in `sys.modules`.
"""

from __future__ import annotations

import importlib
import os
import re
import sys
import threading
import time
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from whotests_core import audit
from whotests_core.channel import Channel
from whotests_core.modules import is_standard, module_files
from whotests_core.patterns import compile_patterns, compiled_patterns

from .launch import Launch
from .prefork import MAPPING, Prefork
from .supervisor import supervise_by_thread

if TYPE_CHECKING:
    from .protocol import Command, Done, Event, Request

CONFIGURATIONS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
CONFIGURATIONS_SHARED = ("pyproject.toml", "tox.ini", "setup.cfg")
# Libraries look for it as they are imported, and open it only if it is there.
DOTENV = ".env"
# A cold run imports these only when it needs them.
PRELOADED = ("whotests_plugin.reporting.context", "whotests_plugin.ordering", "ctypes", "select")


class WarmStart:
    def __init__(self, launch: Launch, channel: Channel[Event], forks: bool, done: Done) -> None:
        self._launch = launch
        self._channel = channel
        self._forks = forks
        self._done = done
        self._started = time.time_ns()
        self._watched: dict[str, tuple[int, ...] | None] = {}
        self._patterns_at_start: set[tuple[str, int]] = set()
        self._is_starting = True
        self._files_read: list[str] = []
        audit.listen("open", self._on_open)

    def await_request(self, config: Any) -> Request:
        """Returns in the process that is to run the tests."""
        self._is_starting = False
        if any(self._launch.project.source_of(file) for file in module_files().values()):
            # A plugin has imported the project's code, whose import must happen anew for every run.
            self._give_up(lasting=True)
        for name in PRELOADED:
            with suppress(ImportError):
                importlib.import_module(name)
        re.compile(MAPPING)
        folders = {os.getcwd(), str(config.rootpath)}
        names = (*CONFIGURATIONS, *CONFIGURATIONS_SHARED, DOTENV)
        files = [os.path.join(folder, name) for folder in folders for name in names]
        self._watch([*files, *self._files_read, str(config.inipath or sys.executable), sys.executable])
        self._channel.send({"event": "ready"})
        prefork = None
        while True:
            # Fork only without other threads: a lock that one holds would never be released.
            if prefork is None and self._forks and threading.active_count() == 1:
                prefork = Prefork(self._channel)
                if prefork.request is not None:
                    return self._begin(prefork.request)
            message: Command | None = self._channel.receive()
            if message is None:
                os._exit(0)
            if message["do"] == "compile":
                if prefork:
                    prefork.cancel()
                    prefork = None
                compile_patterns(message["patterns"])
            elif message["do"] == "run":
                if any(status_of(path) != status for path, status in self._watched.items()):
                    self._give_up(lasting=False)
                if prefork is None:
                    self._channel.send({"event": "spent"})
                    supervise_by_thread(self._channel, self._launch.stack_file)
                    return self._begin(message)
                prefork.run(message)
                prefork = None
                self._channel.send({"event": "ready"})

    def _on_open(self, args: tuple[Any, ...], frame: FrameType) -> None:
        """Notes the workspace's files that plugins read as they are imported."""
        name, _, flags = args
        if self._is_starting and not isinstance(name, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            path = os.path.abspath(os.fsdecode(name))
            if not path.endswith(".pyc") and self._launch.project.path_of(path):
                self._files_read.append(path)

    def _give_up(self, lasting: bool) -> NoReturn:
        self._channel.send({"event": "stale", "lasting": lasting})
        os._exit(0)

    def _watch(self, more: list[str]) -> None:
        """Notes all that was loaded and can change."""
        files = [file for file in module_files().values() if not is_standard(file)]
        folders = [entry for entry in sys.path if entry.endswith("-packages")]
        for path in (*more, *files, *folders):
            if path not in self._watched:
                status = status_of(path)
                # If it changed while this process started, there is no telling which version was read.
                racy = status and path not in folders and self._started <= status[0] <= time.time_ns()
                self._watched[path] = () if racy else status

    def _begin(self, request: Request) -> Request:
        # Finders keep listings of folders, and the project's may have changed.
        for folder in list(sys.path_importer_cache):
            if self._launch.project.prefix_of(os.path.abspath(folder)) is not None:
                del sys.path_importer_cache[folder]
        self._patterns_at_start = set(compiled_patterns())
        return request

    def after_collection(self) -> None:
        """Learns which regular expressions the next process can compile while it waits."""
        self._done["patterns"] = [each for each in compiled_patterns() if each not in self._patterns_at_start]


def status_of(path: str) -> tuple[int, ...] | None:
    try:
        if path.endswith("-packages"):
            return (hash(frozenset(os.listdir(path)) - {"__pycache__"}),)
        status = os.stat(path)
    except OSError:
        return None
    # uv links packages from its cache, and each new link elsewhere moves the change time.
    changed = status.st_ctime_ns if status.st_nlink == 1 else status.st_mtime_ns
    return changed, status.st_mtime_ns, status.st_size, status.st_ino
