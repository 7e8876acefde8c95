"""Makes a test file of the chosen drafts: like cases become one parametrized test, and each gets a name."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from dataclasses import dataclass, field
from textwrap import indent

from whotests_core.swap import first_line

from ..cases.drafts import HELPERS, HOLE, Draft
from ..cases.formatting import WIDTH, lay_out
from ..cases.names import Names, free_name
from .imports import import_block
from .naming import is_edge

PINNED = '"""Pins today\'s output."""'
MOST_COLUMNS = 4
LONGEST_NAME = 62


@dataclass
class Test:
    drafts: list[Draft]
    name: str = ""
    columns: list[int] = field(default_factory=list)


def render(drafts: list[Draft], names: Names, module: str, order: list[str]) -> tuple[str, list[Test]]:
    """`order` is the module's definitions, so that the tests follow the source."""
    place = {definition: at for at, definition in reversed(list(enumerate(order)))}
    basis = {"doctest": 0, "pinned": 1, "raises": 2, "model": 3}

    def position(draft: Draft) -> tuple[object, ...]:
        section = place.get(draft.section, len(place) if draft.basis == "model" else -1)
        inherited = not draft.definition.startswith(draft.section)
        definition = place.get(draft.definition, len(place))
        return section, inherited, definition, draft.stem, basis[draft.basis], draft.cost

    drafts = sorted(drafts, key=position)
    tests = _group(drafts)
    _name(tests)
    blocks = list(dict.fromkeys(need for draft in drafts for need in draft.needs))
    changed = sorted({name for draft in drafts for name in draft.changed_state})
    blocks += [_state_fixture(changed, names, module)] if changed else []
    blocks += map(_write, tests)
    used = {node.id for node in ast.walk(ast.parse("\n".join(blocks))) if isinstance(node, ast.Name)}
    blocks[:0] = [source for name, source in HELPERS.items() if name in used and name not in names.imports]
    imports = import_block([statement for name, statement in names.imports.items() if name in used], module)
    return f'"""Tests for {module}."""\n\n{imports}\n\n\n' + "\n\n\n".join(blocks) + "\n", tests


def _group(drafts: list[Draft]) -> list[Test]:
    tests: list[Test] = []
    alike: dict[object, list[Test]] = defaultdict(list)
    for draft in drafts:
        kin = alike[draft.stem, draft.basis, draft.template, tuple(draft.patches)]
        for test in kin:
            differing = {at for at, hole in enumerate(draft.holes) if hole != test.drafts[0].holes[at]}
            columns = [at for at in sorted(differing.union(test.columns)) if f"\0{at}\0" in draft.template]
            if 0 < len(columns) <= MOST_COLUMNS:
                test.drafts.append(draft)
                test.columns = columns
                break
        else:
            kin.append(Test([draft]))
            tests.append(kin[-1])
    return tests


def _name(tests: list[Test]) -> None:
    namesakes = defaultdict(list)
    for test in tests:
        draft = test.drafts[0]
        base = "_".join(filter(None, ["test", draft.stem, draft.detail]))
        while len(base) > LONGEST_NAME and draft.basis != "model":
            base = base.rpartition("_")[0]
        namesakes[base].append(test)
    taken: set[str] = set()
    for base, group in namesakes.items():
        for test in group:
            first = test.drafts[0]
            shared = [more for more in first.more if all(more in each.more for each in test.drafts)]
            others = {more for other in group if other is not test for more in other.drafts[0].more}
            fitting = [more for more in shared if len(base + more) < LONGEST_NAME + 10]
            telling = [f"{base}_{more}" for more in fitting if more not in others]
            edge = [f"{base}_{more}" for more in shared[:1] if is_edge(more) and not first.detail]
            numbered = [f"{base}_{number}" for number in range(2, len(tests) + 2)]
            test.name = next(name for name in [*edge, base, *telling, *numbered] if name not in taken)
            taken.add(test.name)


def _write(test: Test) -> str:
    first = test.drafts[0]
    if first.basis == "model":
        return re.sub(rf"(?m)^def test_{re.escape(first.stem)}\b", f"def {test.name}", first.template)
    uses = "\n".join([*first.patches, first.template])
    fixtures = [name for name in ("capsys", "tmp_path", "monkeypatch") if re.search(rf"\b{name}[.)]", uses)]
    constant = HOLE.sub(
        lambda hole: "" if int(hole[1]) in test.columns else first.holes[int(hole[1])][1], first.template
    )
    # A keyword argument's name is free to be a parameter's too.
    without_strings = re.sub(r'"(?:[^"\\]|\\.)*"', "", constant)
    taken = {*fixtures, *re.findall(r"(?<![\w.])[^\W\d]\w*\b(?!=)", without_strings)}
    parameters: dict[int, str] = {}
    cells = {at: [draft.holes[at][1] for draft in test.drafts] for at in test.columns}
    texts = [text for _, text in first.holes]
    for at in test.columns:
        texts[at] = parameters[at] = free_name(first.holes[at][0], taken)
        taken.add(parameters[at])
        if all(re.fullmatch(r"pytest\.approx\([^=]*\)", cell) for cell in cells[at]):
            cells[at], texts[at] = [cell[14:-1] for cell in cells[at]], f"pytest.approx({texts[at]})"
    body = re.sub(r"(?m) == None$", " is None", HOLE.sub(lambda hole: texts[int(hole[1])], first.template))
    lines = [PINNED] * (first.basis == "pinned") + first.patches + [body]
    source = f"def {test.name}({', '.join([*parameters.values(), *fixtures])}):\n"
    source += indent("\n".join(lines), "    ")
    if parameters:
        rows = [row[0] if len(row) == 1 else f"({', '.join(row)})" for row in zip(*cells.values())]
        header = ", ".join(f'"{name}"' for name in parameters.values())
        source = _parametrize(header if len(parameters) == 1 else f"({header})", rows) + "\n" + source
    return _space_definitions(lay_out(source))


def _parametrize(header: str, rows: list[str]) -> str:
    short = f"@pytest.mark.parametrize({header}, [{', '.join(rows)}])"
    if len(short) <= WIDTH:
        return short
    listed = "".join(f"        {row},\n" for row in rows)
    return f"@pytest.mark.parametrize(\n    {header},\n    [\n{listed}    ],\n)"


def _space_definitions(source: str) -> str:
    """Formatters set a nested function or class off with blank lines."""
    lines = source.split("\n")
    outer = ast.parse(source).body[0]
    for node in ast.walk(outer):
        if node is not outer and isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            end = node.end_lineno or 0
            start = first_line(node) - 2
            if end < len(lines):
                lines[end - 1] += "\n"
            if not lines[start].rstrip().endswith(":"):
                lines[start] += "\n"
    return re.sub(r"\n\n\n+", "\n\n", "\n".join(lines))


def _state_fixture(changed: list[str], names: Names, module: str) -> str:
    lines = [
        "@pytest.fixture(autouse=True)",
        "def _own_state(monkeypatch):",
        '    """Gives each test its own copy of the state that the module keeps."""',
    ]
    for path in changed:
        holder, _, name = path.rpartition(".")
        top, dot, inner = holder.partition(".")
        owner = names.member(module, top) + dot + inner if holder else names.module(module)
        value = f"{owner}.{name}"
        if hasattr(eval(value, names.scope), "clear"):
            value = f"{names.member('copy', 'deepcopy')}({value})"
        lines.append(f'    monkeypatch.setattr({owner}, "{name}", {value})')
    return lay_out("\n".join(lines))
