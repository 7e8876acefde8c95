"""The messages of a worker, and the events of a job. src/mutants/protocol.ts declares the same messages."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Union

if TYPE_CHECKING:
    from whotests_frameworks.databases import Catalog
    from whotests_sandbox.learned import Terms
    from whotests_trace.assertions.protocol import Request as AssertionRequest
    from whotests_trace.protocol import Request

#: The index of importing and collecting, where a test's index is expected.
IMPORTING = -1
#: The built-in function that a mutant calls just before it does anything.
PROBE = "__whotests_reached__"


class Preload(TypedDict):
    """What the `collected` stage saw being loaded. The `bare` stage loads it once for all of its jobs."""

    #: Modules from outside the project that its import needs.
    libraries: list[str]
    #: The project's files, in the order of their import.
    sources: list[str]
    #: Regular expressions that it compiles, with their flags.
    patterns: list[tuple[str, int]]
    #: Its first conftest.py files can wait until pytest has started its session.
    lateConftests: bool


class SandboxSetup(TypedDict):
    #: For the undo log and the locks. Relative to the working directory.
    folder: str
    #: The `sandbox-allow` setting.
    allow: list[str]
    fence: bool


class Setup(TypedDict):
    """The first line on standard input."""

    #: Where jobs start from: after collection, before the project is imported, or in a new interpreter.
    stage: Literal["collected", "bare", "spawn"]
    #: The workspace, relative to the working directory.
    root: str
    args: list[str]
    lanes: int
    preload: Preload | None
    sandbox: SandboxSetup
    #: Tests are running. Before the import changes a file or uses a server, the worker ends.
    isEarly: bool


class Change(TypedDict):
    path: str
    firstLine: int
    lastLine: int
    text: str


class Job(TypedDict):
    """`Trial` in src/mutants/trial.ts explains the other fields."""

    changes: list[Change]
    tests: list[str]
    #: Seconds of processor time for each of `tests`, and for importing.
    limits: list[float]
    importLimit: float
    #: Seconds on the clock for any one step.
    stallLimit: float
    megabytes: int
    patience: int | None
    again: Literal["steady", "reach"] | None
    collectAll: bool
    #: Files that cannot be collected even without the change.
    broken: list[str]
    explain: bool
    trace: Request | None
    assertions: AssertionRequest | None
    terms: Terms
    #: The databases of which it gets copies.
    catalog: Catalog | None
    sqliteFiles: list[str]
    #: The changed files must not have been imported yet.
    fresh: bool


class Order(TypedDict):
    lane: int
    #: None cancels the job that the lane is running.
    job: Job | None


class Prepare(TypedDict):
    """An order to set up the fixtures of one of `Findings.plans`, as one of its tests would."""

    prepare: int
    test: str


class Prepared(TypedDict):
    event: Literal["prepared"]
    plan: int
    #: The plan's lanes take jobs. If not, `why` says what the set-up did that jobs cannot share.
    ready: bool
    why: str
    #: It left files that only one job at a time can have.
    alone: bool
    catalog: Catalog | None
    seconds: float


class Findings(TypedDict, total=False):
    """What a stage found out as it started."""

    spawns: bool
    broken: list[str]
    threads: bool
    hasOpenFiles: bool
    sharing: list[list[str]]
    #: Groups of test functions whose session fixtures can be set up once.
    plans: list[list[str]]
    #: The SQLite files that importing the project opened, relative to the workspace.
    databases: list[str]
    preload: Preload | None
    importedProject: bool
    wasTooEarly: bool


class Hello(Findings):
    event: Literal["hello"]
    unfenced: str


class Answer(TypedDict):
    event: Literal["answer"]
    lane: int
    ending: str
    events: list[Any]


class Broken(TypedDict):
    """The worker is about to end, for an error of its own."""

    event: Literal["broken"]
    cause: str


Event = Union[Hello, Prepared, Answer, Broken]


class Refused(Exception):
    """This stage cannot run the job. The arguments are `invalid` or a `Refusal` of trial.ts, and why."""


class JobEventLog:
    """A job's events, one JSON array a line. Unlike a pipe, a file wakes no reader on each write."""

    def __init__(self, path: str) -> None:
        self._fd = os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
        # Taken now, because a test may have replaced them by the time that a mutant is reached.
        self._write, self._encode = os.write, json.JSONEncoder().encode

    def note(self, *event: Any) -> None:
        self._write(self._fd, self._encode(event).encode() + b"\n")
