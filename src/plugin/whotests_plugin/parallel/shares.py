"""Divides tests among workers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import median


def divide(
    tests: Sequence[str], count: int, seconds: Mapping[str, float], together: Sequence[Sequence[str]]
) -> list[list[int]]:
    """Each worker's positions in `tests`, in order. `seconds` is a test's mean time, by file.

    A file stays whole, and so does each group of files in `together`.
    """
    leaders = {file: group[0] for group in together for file in group}
    usual = median(seconds.values()) if seconds else 1.0
    positions: dict[str, list[int]] = {}
    weights: dict[str, float] = {}
    for position, test in enumerate(tests):
        file = test.partition("::")[0]
        leader = leaders.get(file, file)
        positions.setdefault(leader, []).append(position)
        weights[leader] = weights.get(leader, 0) + seconds.get(file, usual)
    shares: list[list[int]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for leader in sorted(weights, key=weights.__getitem__, reverse=True):
        lightest = min(range(count), key=lambda at: (loads[at], len(shares[at])))
        shares[lightest] += positions[leader]
        loads[lightest] += weights[leader]
    return [sorted(share) for share in shares if share]
