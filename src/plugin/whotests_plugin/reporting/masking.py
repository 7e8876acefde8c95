"""Takes the credentials out of a failure, before it leaves the process."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from traceback import walk_tb
from typing import Any

from whotests_core.secrets import is_secret, mask, secrets_in

from .frames import chain_of, secret_in

SOURCE = ("source", "statement")
NEVER_SECRET = ("path", "function", "type", "phase", "role", "operator", "outside", "seeds", "method")
# pytest's `where 'abc' = <User>.password`.
EXPLAINED = re.compile(r"""(?:where|and) +b?['"](.+?)['"] = .*[.'"](\w+)['"]?[\])]?$""", re.MULTILINE)
LARGEST_DICT = 100


def masked(failure: dict[str, Any], known: Iterable[str] = ()) -> dict[str, Any]:
    """What is recognised as a credential in one place is masked in all the others too."""
    secrets = set(known)
    for key, text in _texts("", failure):
        secrets |= secrets_in(text, is_source=key in SOURCE)
    secrets |= {value for value, name in EXPLAINED.findall(failure["message"]) if is_secret(name, value)}
    return dict(_masked("", failure, secrets))


def secrets_of(error: BaseException) -> Iterator[str]:
    """The credentials in the variables of its frames, libraries' too, and in their dictionaries."""
    for frame in {frame for each in chain_of(error) for frame, _ in walk_tb(each.__traceback__)}:
        for name, value in list(frame.f_locals.items()):
            is_small_dict = type(value) is dict and len(value) <= LARGEST_DICT
            for pair in list(value.items()) if is_small_dict else [(name, value)]:
                if secret := secret_in(*pair):
                    yield secret


def _texts(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(key, item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if key == "locals" or name not in NEVER_SECRET:
                yield from _texts("" if key == "locals" else name, item)


def _masked(key: str, value: Any, secrets: set[str]) -> Any:
    if isinstance(value, str):
        return mask(value, secrets, is_source=key in SOURCE)
    if isinstance(value, list):
        return [_masked(key, item, secrets) for item in value]
    if key == "locals":
        return {name: mask(item, secrets) for name, item in value.items()}
    if isinstance(value, dict):
        return {k: item if k in NEVER_SECRET else _masked(k, item, secrets) for k, item in value.items()}
    return value
