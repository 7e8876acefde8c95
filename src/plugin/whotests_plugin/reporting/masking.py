"""Takes the credentials out of a failure, before it leaves the process."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from traceback import walk_tb
from typing import Any

from whotests_core.secrets import is_secret, mask, secrets_in

from ..project import Project
from .frames import chain_of, fields_of, secret_in

SOURCE = ("source", "statement")
NEVER_SECRET = ("path", "function", "type", "phase", "role", "operator", "outside", "seeds", "method")
# pytest's `where 'abc' = <User>.password`.
EXPLAINED = re.compile(r"""(?:where|and) +b?['"](.+?)['"] = .*[.'"](\w+)['"]?[\])]?$""", re.MULTILINE)
COMPARED = re.compile(r"""(\w+)['"]?[\])]?(?: ==|,|$)""")
MOST_FIELDS = 100


def masked(failure: dict[str, Any], known: Iterable[str] = ()) -> dict[str, Any]:
    """What is recognised as a credential in one place is masked in all the others too."""
    secrets = set(known)
    for key, text in _texts("", failure):
        secrets |= secrets_in(text, is_source=key in SOURCE)
    secrets |= {value for value, name in EXPLAINED.findall(failure["message"]) if is_secret(name, value)}
    return dict(_masked("", failure, secrets))


def secrets_of(error: BaseException, project: Project) -> Iterator[str]:
    """The credentials in the variables of its frames. In the project's, also within objects and texts."""
    for frame in {frame for each in chain_of(error) for frame, _ in walk_tb(each.__traceback__)}:
        is_projects = project.path_of(frame.f_code.co_filename) is not None
        for name, value in list(frame.f_locals.items()):
            inner = value if type(value) is dict else fields_of(value) if is_projects else {}
            for pair in [(name, value), *islice(inner.items(), MOST_FIELDS)]:
                if secret := secret_in(*pair):
                    yield secret
            if is_projects and type(value) is str:
                yield from secrets_in(value[:4_000])


def compared_secrets(statement: str, *values: object) -> Iterator[str]:
    """Both sides of a comparison such as `body["access_token"] == expected`."""
    for name in COMPARED.findall(statement):
        yield from filter(None, (secret_in(name, value) for value in values))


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
