"""Shards and shuffles. Both depend only on their arguments, so separate processes agree."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from random import Random

from .test_ids import without_parameters

# Even the quickest test costs pytest about this much.
OVERHEAD_SECONDS = 0.001


def shard(tests: Sequence[str], index: int, count: int, durations: Mapping[str, float]) -> list[int]:
    """The positions of the tests in part `index`, from 1: the longest go first, each to the lightest part.

    A function's cases stay together, since their ids and their order can differ from machine to machine.
    """
    known = sorted(durations.values())
    usual = known[len(known) // 2] if known else 0.0
    recorded: dict[str, float] = {}
    for test, seconds in sorted(durations.items()):
        function = without_parameters(test)
        recorded[function] = recorded.get(function, 0.0) + seconds
    cases: dict[str, list[int]] = {}
    for position, test in enumerate(tests):
        cases.setdefault(without_parameters(test), []).append(position)
    costs = [
        (recorded.get(function, usual * len(positions)) + OVERHEAD_SECONDS * len(positions), function)
        for function, positions in cases.items()
    ]
    loads = [(0.0, part) for part in range(1, count + 1)]
    chosen: list[int] = []
    for cost, function in sorted(costs, reverse=True):
        load, part = loads[0]
        heapq.heapreplace(loads, (load + cost, part))
        if part == index:
            chosen += cases[function]
    return sorted(chosen)


def shuffle(tests: Sequence[str], seed: int) -> list[int]:
    """Positions in a new order. A file's or class's tests stay together, so its fixtures are set up once."""
    random = Random(seed)
    draws: dict[str, float] = {}

    def key(test: str) -> list[float]:
        parents = without_parameters(test).split("::")[:-1]
        groups = ["::".join(parents[: depth + 1]) for depth in range(len(parents))]
        return [*(draws.setdefault(group, random.random()) for group in groups), random.random()]

    keys = [key(test) for test in tests]
    return sorted(range(len(tests)), key=keys.__getitem__)
