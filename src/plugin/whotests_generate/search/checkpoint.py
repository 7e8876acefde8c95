"""What the search has found, kept on disk: a call can end the process, and the next one carries on."""

import mmap
import os
import pickle
import time
from collections import Counter
from dataclasses import dataclass, field

from ..cases.drafts import Draft
from ..cases.values import Case

MARK_SIZE = 256


@dataclass
class Findings:
    cases: list[Case] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)
    imports: dict[str, str] = field(default_factory=dict)
    # By definition and kind.
    bugs: dict[tuple[str, str], dict[str, object]] = field(default_factory=dict)
    blocked: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    # The probes of functions that contradict a doctest.
    contradicting: set[int] = field(default_factory=set)
    # By target, the probes that ran when its result matched its annotation, and when it did not.
    conforming: dict[str, set[int]] = field(default_factory=dict)
    violating: dict[str, set[int]] = field(default_factory=dict)
    # Why each definition's calls gave no test.
    failures: dict[str, Counter[str]] = field(default_factory=dict)
    # What was running each time that a process ended.
    crashes: Counter[str] = field(default_factory=Counter)
    # Mutants that were killed, or that cannot be tried.
    settled: set[int] = field(default_factory=set)

    def suspect_probes(self) -> set[int]:
        """A test that runs one of these would pin a suspected bug."""
        return self.contradicting.union(
            *(ran - self.conforming.get(key, set()) for key, ran in self.violating.items())
        )


class SearchCheckpoint:
    def __init__(self, scratch: str) -> None:
        self._path, mark = os.path.join(scratch, "findings"), os.path.join(scratch, "mark")
        self.findings = Findings()
        if os.path.exists(self._path):
            with open(self._path, "rb") as file:
                self.findings = pickle.load(file)
        with open(mark, "a+b") as marks:
            marks.truncate(MARK_SIZE)
            # Writing to mapped memory costs next to nothing, and outlasts the process.
            self._mark = mmap.mmap(marks.fileno(), MARK_SIZE)
        last_running = self._mark[:].partition(b"\0")[0].decode(errors="replace")
        if last_running:
            self.findings.crashes[last_running] += 1
        self._due = 0.0
        self.save()

    def mark(self, running: str) -> None:
        text = running.encode()[: MARK_SIZE - 1] + b"\0"
        self._mark[: len(text)] = text

    def save(self) -> None:
        """Saves at most about three times a second."""
        if time.monotonic() < self._due:
            return
        with open(f"{self._path}.new", "wb") as file:
            pickle.dump(self.findings, file)
        os.replace(f"{self._path}.new", self._path)
        self._due = time.monotonic() + 0.3
