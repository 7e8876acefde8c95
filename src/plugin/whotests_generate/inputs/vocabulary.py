"""Values that a person would write, chosen by a parameter's name or class."""

import functools
import random
import re
import sys
from typing import Any

WORDS = ["apple", "banana", "cherry", "hello world", "Hello, World!", "abc", "a", "42"]
ODD_TEXTS = [
    "",
    " ",
    "  padded  ",
    "UPPER",
    "two\nlines",
    "café",
    "-1",
    "3.5",
    "a,b,c",
    "snake_case",
    "CamelCase",
]
NUMBERS = [3, 2, 5, 10, 1, 4, 7]
ODD_NUMBERS = [0, -1, 1, -5, 100, 1000]
FRACTIONS = [2.5, 0.5, 1.5, 10.0, 0.25]

# The first match wins. Each pattern is matched against every word of the name.
BY_NAME: list[tuple[str, list[Any]]] = [
    (r"e?mail", ["ada@example.com", "ada.lovelace@mail.example.org", "not an email"]),
    (
        r"ur[li]|link|href",
        ["https://example.com/docs?page=2#top", "http://ada:secret@example.com:8080/a/../b", "/docs"],
    ),
    (r"host|hostname|domain", ["example.com", "localhost"]),
    (
        r"\w*path|file|filename|dir|directory|folder|src|dest|dst",
        ["notes.txt", "docs/notes.txt", "docs", "archive.tar.gz"],
    ),
    (r"encoding|charset", ["utf-8", "ascii", "latin-1"]),
    (r"sep|separator|delimiter|delim|char|prefix|suffix", [",", "-", " ", "_"]),
    (r"pattern|regex", ["a+", "[a-z]+", "*.txt"]),
    (r"fmt|format|template", ["{0} and {name}", "%s", "{}", "%Y-%m-%d", "{:>5} {value!r}"]),
    (r"json", ['{"a": 1}', "[1, 2]"]),
    (r"html|xml|markup", ["<p>Hello &amp; welcome</p>"]),
    (r"version", ["1.2.3", "2.0"]),
    (r"user|username|owner|author|customer", ["ada", "grace"]),
    (r"currency", ["USD", "EUR"]),
    (
        r"text|s|string|str|line|message|msg|sentence|title|content|description",
        ["hello world", "Hello, World!"],
    ),
    (r"name|word|label|key|attr|tag|field", ["apple", "banana", "name"]),
    (r"price|amount|cost|balance|total|salary", [100, 25, 40]),
    (r"rate|ratio|fraction|probability|threshold|p|q|tol|alpha", [0.25, 0.5, 0.1]),
    (r"percent|percentage|age", [20, 50]),
    (r"year", [2024, 2023, 2000, 1900]),
    (r"timeout|delay|seconds|wait", [0, 0.001]),
    (r"lo|low|lower|min|minimum|start|first|offset", [1, 0, 2]),
    (r"hi|high|upper|max|maximum|stop|end|last|limit|width", [10, 5, 2]),
    (r"i|j|index|idx|pos|position", [0, 1, -1]),
    (r"n|k|r|num|count|size|length|len|step|depth|quantity|qty|times|number", [2, 3, 1]),
    (r"flag|strict|reverse|verbose|enabled|is|has|allow|force", [True, False]),
]
CALLABLE_NAME = re.compile(r"(^|_)(f|fn|func|function|callback|cb|pred|predicate|factory|key|keyfunc|hook)$")
DATE_NAME = re.compile(r"(^|_)(dt|date|datetime|when|at)$")
PLURAL_NAME = re.compile(r"(^|_)(iterable\d?|seq|sequence|list|array|data|it|\w+[^su]s)$")

CALLABLES: dict[Any, list[str]] = {
    0: ["lambda: 42", "list", "dict"],
    1: ["lambda x: x * 2", "lambda x: x > 2", "str", "lambda x: x % 2", "bool", "len", "lambda x: x", "int"],
    2: ["lambda a, b: a + b", "max", "lambda a, b: a < b", "lambda a, b: (a, b)"],
    3: ["lambda a, b, c: (a, b, c)", "lambda a, b, c: True", "lambda a, b, c: False"],
    None: [
        "lambda *args, **kwargs: (args, kwargs)",
        "lambda x: x * 2",
        "lambda a, b=2: a + b",
        "lambda: 42",
        "str",
    ],
}
CLASSES = ["int", "str", "list", "dict", "ValueError", "KeyError"]

# The arguments that make an instance of a class of the standard library, by module and name.
LIBRARY: dict[tuple[str, str], list[str]] = {
    ("datetime", "date"): ["2024, 1, 15", "2024, 2, 29", "2023, 12, 31", "2024, 6, 1"],
    ("datetime", "datetime"): [
        "2024, 1, 15, 12, 30",
        "2024, 2, 29",
        "2023, 12, 31, 23, 59, 59",
        "2024, 1, 15, 12, tzinfo={utc}",
    ],
    ("datetime", "time"): ["12, 30", "0, 0", "23, 59, 59"],
    ("datetime", "timedelta"): ["days=1", "hours=2, minutes=30", "seconds=45", "days=-3", "0", "days=400"],
    ("decimal", "Decimal"): ['"19.99"', '"2.50"', "100", "0", '"-1.5"', '"0.005"'],
    ("fractions", "Fraction"): ["1, 3", "5, 2", "0"],
    ("pathlib", "Path"): ['"notes.txt"', '"docs/notes.txt"', '"docs"'],
    ("uuid", "UUID"): ["int=1"],
    ("random", "Random"): ["0", "1"],
    ("builtins", "range"): ["5", "0", "2, 10, 3"],
    ("builtins", "slice"): ["1, 3", "None, 2", "None, None, -1", "1, None, 2"],
    ("builtins", "complex"): ["1, 2"],
    ("builtins", "bytearray"): ['b"abc"'],
    ("builtins", "frozenset"): ["{1, 2}", ""],
    ("collections", "deque"): ["[1, 2, 3]", ""],
    ("collections", "OrderedDict"): ["a=1, b=2", ""],
    ("collections", "Counter"): ['"banana"'],
    ("re", "compile"): ['"[a-z]+"'],
}
STANDS_FOR = {"PathLike": "Path", "PurePath": "Path", "Pattern": "compile"}


@functools.cache
def samples_for(name: str) -> list[Any]:
    words = name.lower().strip("_").split("_")
    return next(
        (samples for pattern, samples in BY_NAME if any(re.fullmatch(pattern, word) for word in words)), []
    )


def matching_text(pattern: str, chance: random.Random) -> str:
    """A text that the regular expression is likely to match."""
    try:
        return _sample(_parsed(pattern), chance)[:60]
    except Exception:
        return ""


@functools.cache
def _parsed(pattern: str) -> Any:
    return (sys.modules.get("re._parser") or sys.modules["sre_parse"]).parse(pattern)


def _sample(items: Any, chance: random.Random) -> str:
    text = ""
    for code, argument in items:
        name = str(code)
        if name == "LITERAL":
            text += chr(argument)
        elif name in ("ANY", "NOT_LITERAL"):
            text += "a"
        elif name == "IN":
            text += "x" if str(argument[0][0]) == "NEGATE" else _sample([chance.choice(argument)], chance)
        elif name == "RANGE":
            text += chr(min(argument[0] + chance.randrange(3), argument[1]))
        elif name == "CATEGORY":
            text += {"CATEGORY_DIGIT": chance.choice("1120"), "CATEGORY_SPACE": " "}.get(str(argument), "a")
        elif name == "BRANCH":
            text += _sample(chance.choice(argument[1]), chance)
        elif name == "SUBPATTERN":
            text += _sample(argument[-1], chance)
        elif name.endswith("_REPEAT"):
            times = min(argument[0] + chance.choice((0, 1, 1, 2)), argument[1], 40)
            text += "".join(_sample(argument[2], chance) for _ in range(times))
    return text
