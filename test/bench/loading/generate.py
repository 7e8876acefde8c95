"""Writes a project of MODULES modules, with ten tests for each, and its two coverage files.

Running it under coverage.py would take hours at the larger size, so the rows are written directly, into
a database that coverage.py made. Each test runs one function in its own module, in three others, and in
two of five modules that all tests share.
"""

import json
import random
import sqlite3
import sys
from collections import defaultdict
from pathlib import Path

from coverage.numbits import nums_to_numbits

import coverage

FUNCTIONS = 10
SHARED = 5
FUNCTION = """\
def step_{index}(value):
    total = value * {module}
    if value:
        total += {index}
    else:
        total -= 1
    return total

"""
HEIGHT = FUNCTION.count("\n")


def name_of(module):
    return f"big/part_{module // 50}/module_{module}"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_sources(root, modules):
    """Gives the lines that each context runs, by file."""
    chance = random.Random(1)
    ran = {}
    tests = defaultdict(str)
    for module in range(modules):
        functions = (FUNCTION.format(index=index, module=module) for index in range(FUNCTIONS))
        write(root / f"{name_of(module)}.py", "".join(functions))
        ran[module] = {"": [index * HEIGHT + 1 for index in range(FUNCTIONS)]}
    for number in range(modules * FUNCTIONS):
        path = f"tests/part_{number // 2000}/test_group_{number // 40}.py"
        others = chance.sample(range(SHARED), 2) + chance.sample(range(modules), 3)
        tests[path] += f"def test_case_{number}():\n"
        for module in dict.fromkeys([number // FUNCTIONS, *others]):
            index, value = chance.randrange(FUNCTIONS), chance.randrange(2)
            dotted = name_of(module).replace("/", ".")
            tests[path] += f"    from {dotted} import step_{index}\n    step_{index}({value})\n"
            lines = [index * HEIGHT + line for line in (2, 3, 4 if value else 6, 7)]
            ran[module][f"{path}::test_case_{number}|run"] = lines
    for path, text in tests.items():
        write(root / path, text)
    write(root / "pytest.ini", "[pytest]\npythonpath = .\n")
    return {f"{name_of(module)}.py": contexts for module, contexts in ran.items()}


def write_database(root, ran):
    data = coverage.CoverageData(str(root / ".coverage"))
    data.add_lines({})
    data.write()
    by_context = defaultdict(list)
    for file, contexts in enumerate(ran.values(), 1):
        for context, lines in contexts.items():
            by_context[context].append((file, nums_to_numbits(lines)))
    with sqlite3.connect(root / ".coverage") as database:
        files = enumerate((str(root / path) for path in ran), 1)
        database.executemany("INSERT INTO file VALUES (?, ?)", files)
        database.executemany("INSERT OR REPLACE INTO context VALUES (?, ?)", enumerate(by_context, 1))
        for context, rows in enumerate(by_context.values(), 1):
            database.executemany(f"INSERT INTO line_bits VALUES (?, {context}, ?)", rows)


def write_report(root, ran):
    statements = {index * HEIGHT + line for index in range(FUNCTIONS) for line in (1, 2, 3, 4, 6, 7)}
    files = {}
    for path, contexts in ran.items():
        by_line = defaultdict(list)
        for context, lines in contexts.items():
            for line in lines:
                by_line[line].append(context)
        missing = sorted(statements - set(by_line))
        files[path] = {
            "executed_lines": sorted(by_line),
            "summary": {"covered_lines": len(by_line), "missing_lines": len(missing)},
            "missing_lines": missing,
            "contexts": by_line,
        }
    write(root / "coverage.json", json.dumps({"meta": {"format": 2}, "files": files}))


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    measured = write_sources(folder, int(sys.argv[2]))
    write_database(folder, measured)
    write_report(folder, measured)
