"""Lays out source as the usual formatters would: double quotes, and lines of at most 88 characters."""

import ast
import io
import re
import tokenize
from typing import Callable

from .values import quoted

WIDTH = 88
STRING = r"""[rbfRBF]{0,2}(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
PIECES = re.compile(STRING + r"|[()\[\]{},]|\blambda\b|:| == | is | = ")


def _rewritten(source: str, change: Callable[[tokenize.TokenInfo, str, str], str]) -> str:
    lines = source.split("\n")
    tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    for at in reversed(range(len(tokens) - 1)):
        token = tokens[at]
        (row, start), (end_row, end) = token.start, token.end
        if row == end_row and token.type in (tokenize.NAME, tokenize.STRING):
            new = change(token, tokens[at - 1].string, tokens[at + 1].string)
            lines[row - 1] = lines[row - 1][:start] + new + lines[row - 1][end:]
    return "\n".join(lines)


def requoted(source: str) -> str:
    def change(token: tokenize.TokenInfo, _before: str, _after: str) -> str:
        plain = token.type == tokenize.STRING and re.match("[bu]?'(?!'')", token.string)
        return quoted(ast.literal_eval(token.string)) if plain else token.string

    spaced = _rewritten(source, change)
    return re.sub(rf"{STRING}|lambda :|\b\w+ \*\* \w+\b(?![(\[])", _tightened, spaced)


def _tightened(found: re.Match[str]) -> str:
    return found[0] if found[0][-1] in "\"'" else found[0].replace(" ", "")


def renamed(source: str, names: dict[str, str]) -> str:
    """Renames variables, and neither attributes nor keyword arguments."""

    def change(token: tokenize.TokenInfo, before: str, after: str) -> str:
        keyword = after == "=" and token.line[token.end[1]] == "="
        return token.string if before == "." or keyword else names.get(token.string, token.string)

    return _rewritten(source, change)


def lay_out(source: str) -> str:
    """Each line must be a whole statement or header, with single spaces."""
    laid_out = "\n".join(row for line in source.split("\n") for row in _statement(line))
    try:
        ast.parse(laid_out)
    except SyntaxError:
        # A doctest may hold any syntax. A long line is better than none.
        return source
    return laid_out


def _statement(line: str) -> list[str]:
    text = line.lstrip()
    margin = line[: len(line) - len(text)]
    if len(line) <= WIDTH:
        return [line]
    marks = _top_level(text)
    if text.startswith("with ") and any(piece == "," for _, piece in marks):
        return [f"{margin}with (", *_items(text[5:-1], margin + "    "), f"{margin}):"]
    split = next(((at, piece) for at, piece in reversed(marks) if piece in (" == ", " is ", " = ")), None)
    if not split or not text.startswith("assert "):
        return _expression(text, margin)
    left, right = text[: split[0]], text[split[0] + len(split[1]) :]
    if len(margin + text) - len("assert ") + 4 <= WIDTH and right[-1] not in ")]}":
        return [f"{margin}assert (", f"{margin}    {text[7:]}", f"{margin})"]
    rows = _expression(text, margin)
    can_split_right = right[-1] in ")]}\"'" and len(right) > 20
    if can_split_right and len(rows[0]) <= WIDTH and rows[0].startswith(margin + left):
        return rows
    assignment = _statement(f"{margin}result = {left[7:]}")
    return assignment + _expression(f"assert result{split[1]}{right}", margin)


def _top_level(text: str) -> list[tuple[int, str]]:
    """Brackets, commas, operators and strings that are inside no bracket, and in no lambda's parameters."""
    found, depth, in_lambda = [], 0, False
    for match in PIECES.finditer(text):
        piece = match[0]
        # What is left of a line that was split starts with a closing bracket.
        depth = max(depth - (piece in ")]}"), 0)
        if depth == 0:
            in_lambda = piece == "lambda" or (in_lambda and piece != ":")
            if not in_lambda:
                found.append((match.start(), piece))
        depth += piece in "([{"
    return found


def _expression(text: str, margin: str) -> list[str]:
    if len(margin + text) <= WIDTH:
        return [margin + text]
    marks = _top_level(text)
    pairs = [(a, b) for (a, one), (b, _) in zip(marks, marks[1:]) if one in "([{" and b > a + 1]
    # The last bracket after which the rest fits, unless what comes before it does not.
    usable = [
        (a, b) for a, b in pairs if len(margin) + a < WIDTH and not re.fullmatch(r"-?\d+", text[a + 1 : b])
    ]
    strings = [(at, piece) for at, piece in marks if piece[-1] in "\"'" and len(piece) > 20]
    deeper = margin + "    "
    if strings and (not usable or strings[-1][0] > usable[-1][1]) and len(margin) + strings[-1][0] < WIDTH:
        at, piece = strings[-1]
        return [f"{margin}{text[:at]}(", *_chunks(piece, deeper), f"{margin}){text[at + len(piece) :]}"]
    if not usable:
        return [margin + text]
    start, end = usable[-1]
    inner = text[start + 1 : end]
    is_call = text[start] == "(" and start > 0 and (text[start - 1].isalnum() or text[start - 1] in "_)]")
    single = not any(piece == "," for _, piece in _top_level(inner))
    if (is_call and len(deeper + inner) <= WIDTH) or (single and (text[start] == "(" or " for " in inner)):
        body = _expression(inner, deeper)
    else:
        body = _items(inner, deeper)
    return [margin + text[: start + 1], *body, *_expression(text[end:], margin)]


def _items(text: str, margin: str) -> list[str]:
    commas = [at for at, piece in _top_level(text) if piece == ","]
    items = [text[start + 1 : end].strip() for start, end in zip([-1, *commas], [*commas, len(text)])]
    return [row for item in items if item for row in _expression(f"{item},", margin)]


def _chunks(literal: str, margin: str) -> list[str]:
    """A long string as several, broken after line ends and spaces where it can be."""
    if literal[0] not in "\"'b" or len(margin + literal) <= WIDTH:
        return [margin + literal]
    rest, rows = ast.literal_eval(literal), []
    newline, space = ("\n", " ") if isinstance(rest, str) else (b"\n", b" ")
    while rest:
        size = min(rest.find(newline) + 1 or len(rest), WIDTH)
        while len(margin + quoted(rest[:size])) > WIDTH and size > 1:
            size = rest.rfind(space, size // 2, size - 1) + 1 or size - 1
        rows.append(margin + quoted(rest[:size]))
        rest = rest[size:]
    return rows
