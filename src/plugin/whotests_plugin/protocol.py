"""The messages of a test run. src/runner/protocol.ts declares and explains the same ones.

Only mypy and the test that compares the two sides read this file, so it costs a run nothing.
"""
# ruff: noqa: UP013 - one line for each message

from typing import Any, Literal, Protocol, TypedDict, Union

from typing_extensions import NotRequired

Patterns = list[tuple[str, int]]
Setup = TypedDict("Setup", {"root": str, "args": list[str], "record": Any, "warm": bool, "fork": bool})


class ForkPlan(TypedDict):
    count: int
    #: The mean time of a test, by file.
    seconds: dict[str, float]
    #: Groups of files that one worker must run.
    together: list[list[str]]


class Request(TypedDict, total=False):
    do: Literal["run"]
    tests: list[str]
    sequence: str
    exclude: list[str]
    keyword: str
    marker: str
    shard: dict[str, Any]
    shuffleSeed: int
    collectOnly: bool
    failFast: bool
    alone: float
    workers: Any
    #: Used where pytest-xdist is not installed, or `xdist` is false.
    forks: ForkPlan
    xdist: bool
    #: It repeats part of a run, whose reports must stay as they are.
    keepsReports: bool


Compile = TypedDict("Compile", {"do": Literal["compile"], "patterns": Patterns})
Inspect = TypedDict("Inspect", {"do": Literal["stack", "measure"], "pid": int, "worker": str})
Stop = TypedDict("Stop", {"do": Literal["stop"]})
Command = Union[Request, Compile, Inspect, Stop]


class Unfit(TypedDict):
    event: Literal["unfit"]
    python: NotRequired[str]
    pytest: Any
    executable: str


class Collected(TypedDict):
    event: Literal["collected"]
    tests: list[list[Any]]
    deselected: int
    files: list[str]
    leftOut: Any
    passedOver: list[str]
    unmatched: list[str]
    widened: list[str]


class Result(TypedDict):
    event: Literal["result"]
    id: str
    outcome: str
    seconds: list[float]
    failures: NotRequired[list[Any]]
    reason: NotRequired[str]
    reruns: NotRequired[int]
    work: NotRequired[Any]


Hello = TypedDict("Hello", {"event": Literal["hello"], "pid": int, "root": str, "versions": dict[str, str]})
Filters = TypedDict("Filters", {"event": Literal["filters"], "keyword": str, "marker": str})
Collecting = TypedDict("Collecting", {"event": Literal["collecting"], "path": str})
Broken = TypedDict("Broken", {"event": Literal["loadError"], "id": str, "conftest": bool, "failure": Any})
Skipped = TypedDict("Skipped", {"event": Literal["skippedWhole"], "id": str, "reason": str})
Started = TypedDict("Started", {"event": Literal["started"], "id": str})
Flood = TypedDict("Flood", {"event": Literal["flood"], "bytes": int})
Endless = TypedDict("Endless", {"event": Literal["endlessOutput"], "worker": str, "bytes": int})
WorkerLost = TypedDict("WorkerLost", {"event": Literal["workerLost"], "worker": str})
Told = TypedDict(
    "Told", {"event": Literal["usageError", "interrupted", "adapterOff", "oneProcess"], "message": str}
)
Crashed = TypedDict("Crashed", {"event": Literal["internalError"], "failure": Any})
Django = TypedDict("Django", {"event": Literal["djangoSetup"], "cause": str, "fix": str, "warning": bool})
Finishing = TypedDict("Finishing", {"event": Literal["finishing"], "stopped": bool})
Finished = TypedDict("Finished", {"event": Literal["finished"], "fixtures": Any, "work": Any})
Done = TypedDict("Done", {"event": Literal["done"], "status": int, "patterns": Patterns})
Exit = TypedDict("Exit", {"event": Literal["exit"], "status": int})
Stale = TypedDict("Stale", {"event": Literal["stale"], "lasting": bool})
Notice = TypedDict("Notice", {"event": Literal["forked", "covOff", "exiting", "ready", "spent"]})
Event = Union[
    Unfit, Hello, Filters, Collecting, Broken, Skipped, Collected, Started, Result, Flood, Endless,
    WorkerLost, Told, Crashed, Django, Finishing, Finished, Done, Exit, Stale, Notice,
]  # fmt: skip


class Sender(Protocol):
    """The channel, or a pytest-xdist worker's connection to its controller."""

    def send(self, message: Event) -> None: ...

    def hold(self, message: Event) -> None: ...
