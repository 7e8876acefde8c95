"""The words that say what a test is about."""

import re
from traceback import walk_tb

from ..cases.calling import Target
from ..cases.names import snake_case
from ..cases.targets import Targets
from ..cases.values import Call, Case, Value

EMPTY = ("[]", "{}", '""', "()", 'b""', "set()", "iter([])")
# A name or a message that is cut short should not end in one of these.
DANGLING = re.compile(r"(?:[\W_]+(?:an?|the|of|to|be|is|not|got|or|and|for|in|must|than|but|was))*[\W_]*$")
LONGEST_MATCH = 50


def owner_word(target: Target) -> str:
    return snake_case(target.owner.__name__) if isinstance(target.owner, type) else "function"


def detail_of(case: Case, targets: Targets) -> str:
    """`with_express`, `after_add`."""
    words = [_options("with", case.steps[-1], targets)]
    if len(case.steps) > 1:
        earlier = targets.by_key[case.steps[-2].target]
        words.append(f"after_{earlier.stem.removeprefix(owner_word(earlier) + '_')}")
    return "_".join(filter(None, words))


def distinctions(case: Case, targets: Targets) -> list[str]:
    """Words that tell apart two tests with the same name, the best first."""
    made = case.subject.call if case.subject else None
    values = [*case.steps[-1].values, *(made.values if made else ())]
    found = [f"for_{edge}_{snake_case(name)}" for name, value in values if (edge := _edge(value))]
    found += [_options("given", made, targets)] if made else []
    found += [f"for_{_summary(value)}_{snake_case(name)}" for name, value in values if _summary(value)]
    found += [f"when_{snake_case(name)}_is_{word}" for name, value in values if (word := _word(value))]
    return [each for each in found if each]


def is_edge(distinction: str) -> bool:
    return re.match("for_(empty|no|zero|negative)_", distinction) is not None


def _options(word: str, call: Call, targets: Targets) -> str:
    target, given = targets.by_key.get(call.target), dict(call.values)
    optional = [each for each in (target.parameters if target else ()) if not each.required]
    names = [snake_case(each.name) for each in optional if each.name in given and each.passing != "spread"]
    if len(names) == 1 and word == "with" and given.get(names[0], Value("", "")).text == "False":
        return f"without_{names[0].removeprefix('with_')}"
    return f"{word}_{'_and_'.join(names[:2])}" if names else ""


def _edge(value: Value) -> str:
    if value.kind in ("int", "float") and value.plain <= 0:
        return "negative" if value.plain else "zero"
    return "empty" if value.text in EMPTY else "no" if value.kind == "none" else ""


def _summary(value: Value) -> str:
    if value.kind == "list":
        return "nested" if any(part.parts for part in value.parts) else "single" * (len(value.parts) == 1)
    return {"bytes": "bytes", "tuple": "tuple", "set": "set", "iter": "lazy"}.get(value.kind, "")


def _word(value: Value) -> str:
    """A short value as part of a name; an object as its class."""
    text = value.text if value.kind in ("str", "float") else value.text.partition("(")[0].rpartition(".")[2]
    if value.kind == "dict" and value.parts:
        text = next((part.text for part in value.parts[1::2] if part.kind == "str"), "")
    is_short = re.fullmatch(r'"?[A-Za-z0-9_ ]{1,16}"?', text)
    return snake_case(text) if is_short and value.kind != "built" else ""


def raise_detail(message: str, error: BaseException) -> str:
    words = re.findall(r"[a-z]+", message.lower())[:6] if message.isascii() else []
    return f"raises_{DANGLING.sub('', '_'.join(words)) or snake_case(type(error).__name__)}"


def steady_message(error: BaseException, message: str, second_message: str) -> str:
    """The part of a message that the `raise` spells out, which no input or version of Python changes."""
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    constants = [each for each in frames[-1].f_code.co_consts if isinstance(each, str)] if frames else []
    fields = r"%\(?\w*\)?[\d.]*[a-z]|{[^}]*}|[\n\"]"
    pieces = [piece for each in constants for piece in re.split(fields, each) if piece in message]
    pieces = [piece for piece in pieces if " " in piece.strip()]
    own = error.__context__ is None and not isinstance(error, (LookupError, SystemExit))
    if not pieces and own and message == second_message:
        pieces = [re.split(r"[\n\"]", message)[0]]
    text = max(pieces, key=len, default="").strip(" :'(),.")
    if len(text) > LONGEST_MATCH:
        text = text[:LONGEST_MATCH].rpartition(" ")[0]
    if text.count("(") > text.count(")"):
        text = text.rpartition("(")[0].rstrip()
    return text if message.rstrip(".").endswith(text) else DANGLING.sub("", text)
