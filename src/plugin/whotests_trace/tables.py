"""Snapshots of numpy's arrays and pandas' frames: shape, types, missing values and whole rows."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from .classes import name_of, package_of
from .snapshot import Snapshot, checksum, leaf, node

MOST_COLUMNS = 40
#: Counting missing values reads every cell. Once that has taken this long in all, large tables go without.
_SCAN_SECONDS, _SMALL = 2.0, 20_000
#: In a tuple, where libraries that freeze time do not look for it.
_CLOCK = (time.perf_counter,)


class Tables:
    def __init__(self, each: Callable[[Iterable[Any], int], list[Snapshot]], rows: int) -> None:
        self._each, self._rows = each, rows
        self._scanned = 0.0

    def reader_for(self, key: tuple[str, str], name: str, base: Any) -> Callable[[Any, int], Snapshot] | None:
        readers = {
            ("numpy", "ndarray"): self._of_array,
            ("pandas", "DataFrame"): self._of_frame,
            ("pandas", "Series"): self._of_series,
            ("pandas", "Index"): self._of_index,
            ("pandas", "GroupBy"): self._of_groups,
        }
        return partial(readers[key], name, base) if key in readers else None

    def _of_array(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        array = sys.modules["numpy"].asarray(value)  # Without the methods of a subclass.
        missing, digest = self._scan(array, array.size)
        text = f"{'×'.join(map(str, array.shape)) or 'scalar'} {array.dtype}{_missing(missing)}"
        corner = array[(slice(self._rows),) * min(2, array.ndim) + (slice(4),) * (array.ndim - 2)]
        rows = (corner.astype(str) if array.dtype.kind in "mM" else corner).tolist() if depth else []
        parts = self._each(rows if array.ndim or not depth else [rows], min(max(array.ndim - 1, 1), 3))
        return node("array", name, text, len(array) if array.ndim else 1, range(len(parts)), parts, digest)

    def _of_frame(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        # Public methods would build a frame through the hooks of a subclass, and fill pandas' caches.
        manager = object.__getattribute__(value, "_mgr")
        labels, index = manager.axes
        columns = [manager.iget_values(place) for place in range(min(len(labels), MOST_COLUMNS))]
        names = [_label(each) for each in labels[:MOST_COLUMNS].tolist()]
        return self._of_table(
            name, f"{len(index)} rows × {len(labels)} columns", index, names, columns, depth
        )

    def _of_series(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        manager = object.__getattribute__(value, "_mgr")
        index, label = manager.axes[0], object.__getattribute__(value, "_name")
        names = ["value" if label is None else _label(label)]
        return self._of_table(name, f"{len(index)} rows", index, names, [manager.blocks[0].values], depth)

    def _of_index(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        if package_of(type(value)) != "pandas":
            return leaf("opaque", name)
        items = self._each(value[: self._rows].tolist(), 1) if depth else []
        return node("list", name, "", len(value), range(len(items)), items)

    def _of_groups(self, name: str, base: Any, value: Any, depth: int) -> Snapshot:
        rows = len(object.__getattribute__(vars(value)["obj"], "_mgr").axes[-1])
        return leaf("table", name, f"{rows} rows", rows)

    def _of_table(
        self, name: str, shape: str, index: Any, names: list[str], columns: list[Any], depth: int
    ) -> Snapshot:
        """Its first part, `columns`, has each column's type. The others are rows, by their label."""
        if not depth or any(package_of(type(each)) not in ("numpy", "pandas") for each in columns):
            return leaf("table", name, shape, len(index))
        scans = [self._scan(column, len(index) * len(columns)) for column in columns]
        kinds = [
            leaf("plain", "dtype", f"{column.dtype}{_missing(missing)}")
            for column, (missing, _) in zip(columns, scans)
        ]
        cells = [self._each(list(column[: self._rows].tolist()), 1) for column in columns]
        rows = [node("object", "", "", len(names), names, row) for row in zip(*cells)]
        labels = self._each(index[: len(rows)].tolist(), 1)
        parts = [node("object", "", "", len(names), names, kinds), *rows]
        digest = hash(tuple(digest for _, digest in scans))
        return node("table", name, shape, len(index), ["columns", *labels], parts, digest)

    def _scan(self, array: Any, cells: int) -> tuple[int | None, int]:
        """How many values are missing, and a checksum of those that are numbers or texts."""
        if cells > _SMALL and self._scanned > _SCAN_SECONDS:
            return None, 0
        began, numpy, pandas = _CLOCK[0](), sys.modules["numpy"], sys.modules.get("pandas")
        is_native = type(array) is numpy.ndarray and not array.dtype.hasobject
        if is_native:
            missing = numpy.count_nonzero(array != array) if array.dtype.kind in "fcmM" else 0
            digest = checksum(array.tobytes())
        else:
            items = array.ravel().tolist() if cells <= _SMALL else []
            missing = numpy.count_nonzero(pandas.isna(array)) if pandas else sum(x is None for x in items)
            digest = checksum(
                repr([x for x in items if type(x) is str or type(x) is float or x is None or type(x) is int])
            )
        self._scanned += _CLOCK[0]() - began
        return int(missing), digest


def _missing(count: int | None) -> str:
    return ", missing values not counted" if count is None else f", {count} missing" if count else ""


def _label(label: Any) -> str:
    if type(label) is tuple:
        return ".".join(map(_label, label))
    is_plain = package_of(type(label)) in ("builtins", "numpy", "pandas", "datetime")
    return str(label) if is_plain else name_of(type(label))
