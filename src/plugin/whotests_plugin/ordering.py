"""Shards and shuffles. Both depend only on their arguments, so separate processes agree."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from random import Random

from .identity import without_parameters

# Even the quickest test costs pytest about this much.
OVERHEAD_SECONDS = 0.001


def shard(tests: Sequence[str], index: int, count: int, durations: Mapping[str, float]) -> list[int]:
    """The positions of the tests in part `index`, from 1: the longest go first, each to the lightest part."""
    known = sorted(durations.values())
    usual = known[len(known) // 2] if known else 0.0
    costs = [durations.get(test, usual) + OVERHEAD_SECONDS for test in tests]
    loads = [(0.0, part) for part in range(1, count + 1)]
    chosen = []
    for position in sorted(range(len(tests)), key=lambda position: -costs[position]):
        load, part = loads[0]
        heapq.heapreplace(loads, (load + costs[position], part))
        if part == index:
            chosen.append(position)
    return sorted(chosen)


def shuffle(tests: Sequence[str], seed: int) -> list[int]:
    """Positions in a new order. A file's or a class's tests stay together, so shared fixtures are set up once."""
    random = Random(seed)
    draws: dict[str, float] = {}

    def key(test: str) -> list[float]:
        parents = without_parameters(test).split("::")[:-1]
        groups = ["::".join(parents[: depth + 1]) for depth in range(len(parents))]
        return [*(draws.setdefault(group, random.random()) for group in groups), random.random()]

    keys = [key(test) for test in tests]
    return sorted(range(len(tests)), key=keys.__getitem__)
