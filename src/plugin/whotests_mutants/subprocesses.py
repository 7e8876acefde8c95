"""Carries a job's changes into the Python processes that its tests start."""

from __future__ import annotations

import builtins
import functools
import json
import os

from .loader import serve_changes, serve_script, stay_first
from .patch import Patch
from .protocol import PROBE, Change, Journal

_VARIABLE = "WHOTESTS_MUTANT"


def open_way(journal: str, startup_folder: str) -> None:
    """Runs without changes get the same set-up, so that it cannot be what fails a test."""
    # Imported late, because the subprocesses themselves load this module and have no need of it.
    from whotests_plugin.inheritance import hand_down

    os.environ[_VARIABLE] = journal
    hand_down(_VARIABLE, journal)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup_folder, os.environ.get("PYTHONPATH")]))


def pass_on(changes: list[Change], root: str, journal: str) -> None:
    """Writes over the start of the file, since emptying it would wait for the disk."""
    fd = os.open(journal + ".changes", os.O_WRONLY | os.O_CREAT)
    os.write(fd, json.dumps([root, changes]).encode() + b"\n")
    os.close(fd)


def mutate_this_subprocess() -> None:
    """Called at start-up by our sitecustomize."""
    journal = os.environ[_VARIABLE]
    with open(journal + ".changes", "rb") as file:
        root, changes = json.loads(file.readline())
    builtins.__dict__[PROBE] = functools.cache(lambda: Journal(journal).note("reached"))
    patches = [Patch.of(root, change) for change in changes]
    serve_changes(patches)
    stay_first()
    serve_script(patches)
