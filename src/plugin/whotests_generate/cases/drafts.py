"""A candidate test: its body, the basis of its expectation, and the lines and kills that it adds."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

HOLE = re.compile("\0(\\d+)\0")
# In seconds, for all the tests together.
MOST_SLEEP = 5
# Definitions that a test may need beside it.
HELPERS = {"collect": "async def collect(items):\n    return [item async for item in items]"}


@dataclass(eq=False)
class Draft:
    definition: str
    # The test is named `test_{stem}_{detail}`. `more` is added when two tests would have that name.
    stem: str
    detail: str
    more: list[str]
    # What says that the expectation is right: doctest, raises, model, or nothing: pinned.
    basis: str
    # Holes mark the values that may differ between the rows of a parametrized test. A model's test is whole.
    template: str
    holes: list[list[str]] = field(default_factory=list)
    cost: int = 0
    # The top-level function or class that it goes with in the file.
    section: str = ""
    # What makes it worth having beyond lines, such as being a function's first test.
    goals: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    kills: list[int] = field(default_factory=list)
    # What the test first does with `monkeypatch`, so that it runs where and how it was seen to.
    patches: list[str] = field(default_factory=list)
    sleeps: float = 0
    changed_state: list[str] = field(default_factory=list)
    # The fixtures and helpers of a model's test.
    needs: list[str] = field(default_factory=list)

    def body(self) -> str:
        return HOLE.sub(lambda hole: self.holes[int(hole[1])][1], self.template)

    def hole(self, name: str, text: str) -> str:
        self.holes.append([name, text])
        return f"\0{len(self.holes) - 1}\0"


def choose(drafts: list[Draft], wanted_lines: set[int]) -> list[Draft]:
    """A small set with all the drafts' wanted lines and kills. Each adds a line or a kill."""

    def gains(draft: Draft) -> set[object]:
        new: set[object] = {*wanted_lines.intersection(draft.lines), *(f"kills {id}" for id in draft.kills)}
        return new | set(draft.goals) if new else new

    # Documented behaviour comes first, and then the tests that are easiest to read.
    ranked = sorted(drafts, key=lambda draft: (draft.basis != "doctest", draft.basis == "model", draft.cost))
    chosen: dict[Draft, set[object]] = {}
    shares: dict[object, int] = {}
    slept = 0.0
    for draft in ranked:
        gained = gains(draft)
        if not gained <= shares.keys() and slept + draft.sleeps <= MOST_SLEEP:
            slept += draft.sleeps
            chosen[draft] = gained
            shares.update({gain: shares.get(gain, 0) + 1 for gain in gained})
    # A later test may do all that an earlier one does.
    for draft, gained in reversed(list(chosen.items())):
        if draft.basis != "doctest" and all(shares[gain] > 1 for gain in gained):
            del chosen[draft]
            shares.update({gain: shares[gain] - 1 for gain in gained})
    return list(chosen)
