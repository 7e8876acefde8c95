"""Data frames with the columns that a function uses, and values on both sides of its conditions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .probes import last_name
from .values import scalar

#: Methods and keywords whose strings are the columns that rows are matched or grouped by.
_KEY_METHODS = {"groupby", "set_index", "drop_duplicates", "duplicated", "value_counts", "merge", "join"}
_KEY_KEYWORDS = {"on", "left_on", "right_on", "by", "index", "id_vars"}
_COLUMN_METHODS = {
    "sort_values",
    "nlargest",
    "nsmallest",
    "dropna",
    "drop",
    "explode",
    "pivot",
    "pivot_table",
    "melt",
}
_COLUMN_KEYWORDS = {"subset", "columns", "values", "value_vars", "column"}
_MAPPING_METHODS = {"agg", "aggregate", "astype", "fillna", "rename", "round"}
_COMPARISONS = {
    "gt",
    "ge",
    "lt",
    "le",
    "eq",
    "ne",
    "between",
    "isin",
    "clip",
    "startswith",
    "endswith",
    "contains",
}
_MISSING = {"fillna", "dropna", "isna", "notna", "isnull", "notnull", "ffill", "bfill", "interpolate"}
_KEYWORDS = {"and", "or", "not", "in", "True", "False", "index"}
_DATE_NAME = re.compile(r"(^|_)(date|day|time|timestamp|at)$")
_TEXT_NAME = re.compile(
    r"(^|_)(name|email|city|country|region|category|status|type|kind|label|title|text|product)$"
)
_DATES = ["2024-01-15", "2024-02-29", "2024-01-16", "2023-12-31"]


@dataclass
class Column:
    #: The variables that it was read from.
    holders: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)
    constants: list[Any] = field(default_factory=list)


class Columns:
    """Those that a function reads before it makes them, in it and in the module's functions that it names."""

    def __init__(self, function: ast.AST, others: Mapping[str, Sequence[ast.AST]], frame: type) -> None:
        self._frame = frame
        self.found: dict[str, Column] = {}
        self._made: set[str] = set()
        functions = [function]
        for each in functions:
            self._parents = {child: node for node in ast.walk(each) for child in ast.iter_child_nodes(node)}
            for node in _as_evaluated(each):
                self._read(node)
                functions += [
                    other for other in others.get(getattr(node, "id", ""), ()) if other not in functions
                ]

    def _read(self, node: ast.AST) -> None:
        if isinstance(node, ast.Subscript):
            is_located = last_name(node.value) in ("loc", "at") and isinstance(node.slice, ast.Tuple)
            names = _strings(node.slice.elts[-1] if is_located else node.slice)  # type: ignore[attr-defined]
            for name in names:
                if isinstance(node.ctx, ast.Store) and not isinstance(self._parents[node], ast.AugAssign):
                    self._made.add(name)
                else:
                    self._note(name, node.value, node)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            is_called = getattr(self._parents[node], "func", None) is node
            if (
                not is_called
                and node.value.id not in ("pd", "np", "self")
                and not hasattr(self._frame, node.attr)
            ):
                self._note(node.attr, node.value, node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            self._read_call(node, node.func.attr, node.func.value)

    def _read_call(self, call: ast.Call, method: str, holder: ast.AST) -> None:
        given = [(each.arg or "", each.value) for each in call.keywords] + [("", each) for each in call.args]
        for keyword, value in given:
            is_key = (
                keyword in _KEY_KEYWORDS
                and method != "sort_values"
                or (not keyword and method in _KEY_METHODS)
            )
            is_column = keyword in (*_COLUMN_KEYWORDS, "by") or (not keyword and method in _COLUMN_METHODS)
            if method in ("agg", "aggregate") and keyword:
                for name in _strings(value)[: isinstance(value, ast.Tuple)]:
                    self._note(name, holder)
            elif isinstance(value, ast.Dict) and method in _MAPPING_METHODS:
                for name in (each for key in value.keys if key for each in _strings(key)):
                    self._note(name, holder, uses=[method])
                self._made |= {each for item in value.values for each in _strings(item) if method == "rename"}
            elif method in ("query", "eval") and not keyword:
                for text in _strings(value):
                    self._read_query(text, holder)
            elif is_key or is_column:
                use = "joined" if keyword == "on" else "key" if is_key or method in _KEY_METHODS else method
                for name in _strings(value):
                    self._note(
                        name, call.args[-1] if keyword == "right_on" and call.args else holder, uses=[use]
                    )
        if method in ("assign", "agg", "aggregate"):
            self._made |= {keyword for keyword, _ in given}
        self._made |= {
            each
            for keyword, value in given
            if keyword in ("name", "var_name", "value_name")
            for each in _strings(value)
        }

    def _read_query(self, text: str, holder: ast.AST) -> None:
        try:
            tree = ast.parse(re.sub(r"@\w+", "None", text.strip()), mode="eval")
        except SyntaxError:
            return
        self._parents.update({child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)})
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id not in _KEYWORDS:
                self._note(node.id, holder, node)

    def _note(
        self, name: str, holder: ast.AST, node: ast.AST | None = None, uses: Sequence[str] = ()
    ) -> None:
        if name in self._made and name not in self.found:
            return
        column = self.found.setdefault(name, Column())
        while isinstance(holder, (ast.Call, ast.Attribute, ast.Subscript)) and last_name(
            getattr(holder, "func", holder)
        ) not in ("merge", "join"):
            holder = holder.func if isinstance(holder, ast.Call) else holder.value
        column.holders.add(getattr(holder, "id", ""))
        column.uses.update(uses)
        # What is done to it next, such as `.str.lower() == "x"`.
        while node is not None and (parent := self._parents.get(node)):
            if isinstance(parent, ast.Compare):
                column.constants += [
                    each
                    for side in (parent.left, *parent.comparators)
                    if side is not node
                    for each in _constants(side)
                ]
            elif isinstance(parent, ast.Call):
                column.uses.add(last_name(parent.func))
                if last_name(parent.func) in _COMPARISONS:
                    column.constants += [
                        each
                        for value in (*parent.args, *(one.value for one in parent.keywords))
                        for each in _constants(value)
                    ]
            elif isinstance(parent, ast.Attribute):
                column.uses.add(parent.attr)
            elif (
                isinstance(getattr(parent, "op", None), (ast.Invert, ast.BitAnd, ast.BitOr))
                or getattr(parent, "slice", None) is node
            ):
                column.uses.add("mask" * (not column.uses))
            node = (
                parent if isinstance(parent, ast.Attribute) or getattr(parent, "func", None) is node else None
            )

    def of(self, parameter: str, frames: Sequence[str]) -> dict[str, Column]:
        """A column of none of the `frames` goes to the one that it is named after, or the first."""

        def home(name: str) -> str:
            return next((each for each in frames if name.startswith(each.removesuffix("s"))), frames[0])

        return {
            name: each
            for name, each in self.found.items()
            if "joined" in each.uses
            or parameter in each.holders
            or (each.holders.isdisjoint(frames) and home(name) == parameter)
        }


def tables_of(columns: Mapping[str, Column], is_first: bool) -> list[str]:
    """Arguments for `DataFrame` whose rows differ in order or number. A null character stands for pandas."""
    values = {name: _values(name, each, at, is_first) for at, (name, each) in enumerate(columns.items())}
    tables = []
    for rows in ((0, 1, 2, 3), (3, 1, 0), (2, 0, 1, 0)):
        parts = []
        for name, items in values.items():
            listed = f"[{', '.join(scalar(items[row]).text for row in rows)}]"
            uses = columns[name].uses
            is_parsed = items[0] == _DATES[0] and not {"to_datetime", "str"} & uses
            parts.append(f"{scalar(name).text}: " + (f"\0.to_datetime({listed})" if is_parsed else listed))
        tables.append("{" + ", ".join(parts) + "}")
    return tables


def _values(name: str, column: Column, place: int, is_first: bool) -> list[Any]:
    uses, constants = column.uses, column.constants
    texts = [each for each in constants if isinstance(each, str)]
    numbers = [each for each in constants if type(each) in (int, float)]
    is_key = bool({"key", "joined"} & uses)
    values: list[Any]
    if {"dt", "to_datetime"} & uses or (_DATE_NAME.search(name) and not numbers and "str" not in uses):
        values = _DATES
    elif (
        "mask" in uses
        or any(isinstance(each, bool) for each in constants)
        or name.startswith(("is_", "has_"))
    ):
        values = [True, False, True, True]
    elif texts or "str" in uses or (_TEXT_NAME.search(name) and not numbers):
        words = [*texts, " Apple " if "str" in uses else "apple", "banana", "cherry", "damson"]
        values = [words[at] for at in ((0, 1, 0, 2) if is_first else (0, 1, -1, -2))]
    elif numbers:
        values = [numbers[0], numbers[0] + 1, numbers[0] - 1, numbers[-1] + 3 * (len(numbers) == 1)]
    elif is_key or name.endswith("id"):
        # Each side of a join has a key that the other lacks.
        values = [1, 2, 1, 3] if is_first else [1, 2, 4, 5]
    else:
        values = [each + place for each in (20, 5, 30, 10)]
    return [*values[:1], None, *values[2:]] if _MISSING & uses else values


def _as_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """A value before the place that it is assigned to, and the parts of an expression before the whole."""
    children = [node.value, *node.targets] if isinstance(node, ast.Assign) else ast.iter_child_nodes(node)
    for child in children:
        if child not in (getattr(node, "returns", None), getattr(node, "annotation", None)):
            yield from _as_evaluated(child)
    yield node


def _constants(node: ast.AST) -> list[Any]:
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        return []
    return list(value) if isinstance(value, (list, tuple, set)) else [value]


def _strings(node: ast.AST) -> list[str]:
    return [each for each in _constants(node) if isinstance(each, str)]
