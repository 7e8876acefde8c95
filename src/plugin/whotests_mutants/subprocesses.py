"""Carries a job's changes, and its sandbox, into the Python processes that its tests start."""

from __future__ import annotations

import builtins
import functools
import json
import os
from typing import TYPE_CHECKING

from .loader import serve_changes, serve_script, stay_first
from .patch import Patch
from .protocol import PROBE, Job, JobEventLog

if TYPE_CHECKING:
    from whotests_sandbox.learned import Setting

CHILD_VARIABLE = "WHOTESTS_MUTANT"


def open_way(journal: str, startup_folder: str) -> int:
    """Runs without changes get the same set-up, so that it cannot be what fails a test.

    Gives the descriptor of the file through which each job is passed on.
    """
    # Imported late, because the subprocesses themselves load this module and have no need of it.
    from whotests_plugin.recording.child_environment import hand_down

    os.environ[CHILD_VARIABLE] = journal
    hand_down(CHILD_VARIABLE, journal)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup_folder, os.environ.get("PYTHONPATH")]))
    return os.open(journal + ".job", os.O_WRONLY | os.O_CREAT)


def pass_on(descriptor: int, job: Job, setting: Setting) -> None:
    """Writes over the start of the file, since emptying it would wait for the disk."""
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, json.dumps([job["changes"], job["terms"], setting]).encode() + b"\n")


def mutate_this_subprocess() -> None:
    """Called at start-up by our sitecustomize."""
    path = os.environ[CHILD_VARIABLE]
    with open(path + ".job", "rb") as file:
        changes, terms, setting = json.loads(file.readline())
    journal = JobEventLog(path)
    builtins.__dict__[PROBE] = functools.cache(lambda: journal.note("reached"))
    if not setting["fenced"]:
        from whotests_sandbox.hook import Hook
        from whotests_sandbox.learned import LearnedPolicy

        hook = Hook(False, CHILD_VARIABLE)
        hook.install()
        hook.check = functools.partial(LearnedPolicy(setting, terms, journal.note, True).check, lambda _: "")
    patches = [Patch.of(setting["root"], change) for change in changes]
    serve_changes(patches)
    stay_first()
    serve_script(patches)
