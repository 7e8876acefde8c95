"""Carries a job's changes, and its sandbox, into the Python processes that its tests start."""

from __future__ import annotations

import builtins
import functools
import json
import os
from typing import TYPE_CHECKING

from .loader import import_changed_code, keep_finder_first, run_changed_script
from .patch import Patch
from .protocol import PROBE, Job, JobEventLog

if TYPE_CHECKING:
    from whotests_sandbox.learned import Setting

CHILD_VARIABLE = "WHOTESTS_MUTANT"


def prepare_subprocesses(event_log: str) -> int:
    """Unchanged code gets the same set-up, so that a failure that it causes is not taken for a kill.

    Gives the descriptor of the file through which each job is passed on.
    """
    # Imported late, because the subprocesses themselves load this module and have no need of it.
    from whotests_plugin.recording.child_environment import hand_down

    hand_down(CHILD_VARIABLE, event_log)
    return os.open(event_log + ".job", os.O_WRONLY | os.O_CREAT)


def share_job(descriptor: int, job: Job, setting: Setting) -> None:
    """Writes over the start of the file, since emptying it would wait for the disk."""
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, json.dumps([job["changes"], job["terms"], setting]).encode() + b"\n")


def mutate_this_subprocess() -> None:
    """Called at start-up by our sitecustomize."""
    path = os.environ[CHILD_VARIABLE]
    with open(path + ".job", "rb") as file:
        changes, terms, setting = json.loads(file.readline())
    event_log = JobEventLog(path)
    builtins.__dict__[PROBE] = functools.cache(lambda: event_log.note("reached"))
    if not setting["fenced"]:
        from whotests_sandbox.hook import Hook
        from whotests_sandbox.learned import LearnedPolicy

        hook = Hook(False, CHILD_VARIABLE)
        hook.install()
        policy = LearnedPolicy(setting, terms, event_log.note, True)
        hook.check = functools.partial(policy.check, lambda _: "")
    patches = [Patch.of(setting["root"], change) for change in changes]
    import_changed_code(patches)
    keep_finder_first()
    run_changed_script(patches)
