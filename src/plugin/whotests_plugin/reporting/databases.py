"""Recognises a PostgreSQL server that the tests cannot use, whichever library stands above the driver."""

from __future__ import annotations

import re
from traceback import walk_tb

from whotests_core.secrets import mask

from .frames import chain_of
from .values import clip, text_of

DRIVERS = ("psycopg", "psycopg2", "psycopg_pool", "asyncpg")
CONNECTING = ("connect", "getconn")
ADDRESS = re.compile(
    r'server at "(?P<host>[^"]+)"(?: \([^)]*\))?, port (?P<port>\d+)|on socket "(?P<socket>[^"]+)"'
    r"|Connect call failed \('(?P<ip>[^']+)', (?P<ip_port>\d+)"
)
SETTINGS = "the tests' database settings"
# What the driver says, what that means, and what to do. `{0}` is the name in the message.
REFUSALS = [
    (
        r'password authentication failed for user "(.+?)"',
        "refused the password of user {0}",
        f"Correct the user or the password in {SETTINGS}.",
    ),
    (r"no password supplied", "needs a password", f"Give one in {SETTINGS}, or in PGPASSWORD."),
    (
        r'database "(.+?)" does not exist',
        "has no database {0}",
        f"Create it (createdb {{0}}), or correct its name in {SETTINGS}.",
    ),
    (
        r'role "(.+?)" does not exist',
        "has no user {0}",
        f"Create it (createuser --createdb {{0}}), or correct its name in {SETTINGS}.",
    ),
    (
        r"the database system is (starting up|shutting down|in recovery mode|not yet accepting connections)",
        "is {0}",
        "Wait until pg_isready succeeds, and run again.",
    ),
    (
        r"(?:translate host name|resolve host) ['\"](.+?)['\"]",
        "cannot be found: no host is named {0}",
        f"Correct the host in {SETTINGS}. A container's name is known only within its network.",
    ),
    (
        r"(?i)refused|Connect call failed|No such file or directory|time(d )?out|unreachable",
        "does not answer",
        f"Start it, or correct its address in {SETTINGS}.",
    ),
]
# These come after the connection was made.
LATER = [
    (
        r"permission denied to create database",
        "does not let the tests' user create the test database",
        "Grant that: ALTER ROLE name CREATEDB.",
    ),
    (
        r"server closed the connection unexpectedly|terminating connection due to (?:unexpected|immediate)",
        "went away during the run",
        "Start it again, and look in its log for the reason.",
    ),
]


def unusable_database(error: BaseException) -> dict[str, str] | None:
    """The `outside` of a failure. An error that a test's mock raised never passed through a driver."""
    for each in chain_of(error):
        frames = [
            frame
            for frame, _ in walk_tb(each.__traceback__)
            if str(frame.f_globals.get("__name__")).partition(".")[0] in DRIVERS
        ]
        connecting = [frame for frame in frames if frame.f_code.co_name in CONNECTING]
        is_from_server = frames or getattr(each, "pgcode", None) or getattr(each, "cursor", None)
        if not is_from_server or _is_misuse(each):
            continue
        said = f"{type(each).__name__}: {text_of(each)}"
        if pool := type(each).__name__ == "PoolTimeout":
            # A pool that has connections is exhausted, which is the project's doing.
            stats = connecting[0].f_locals["self"].get_stats() if connecting else {}
            if not stats.get("connections_errors"):
                continue
        server = f"PostgreSQL{'' if pool else _address(said, [frame.f_locals for frame in frames])}"
        for pattern, cause, fix in (REFUSALS if connecting else []) + LATER:
            if found := re.search(pattern, said):
                return _outside(f"{server} {cause.format(*found.groups())}.", fix.format(*found.groups()))
        if connecting:
            reason = clip(" ".join(said.rpartition("FATAL:")[2].split()), 160)
            return _outside(f"{server} gave no connection: {reason}", f"Check the server and {SETTINGS}.")
    return None


def _is_misuse(error: BaseException) -> bool:
    """A wrong argument to `connect` is a fault in the code that calls it."""
    kinds = [kind.__name__ for kind in type(error).__mro__]
    return not {"OperationalError", "OSError", "PostgresError", "InsufficientPrivilege"} & set(kinds)


def _address(message: str, scopes: list[dict[str, object]]) -> str:
    if found := ADDRESS.search(message):
        return f" at {':'.join(filter(None, found.groups()))}"
    # asyncpg's messages name no server.
    address = next((scope["addr"] for scope in reversed(scopes) if "addr" in scope), None)
    if isinstance(address, tuple):
        return f" at {address[0]}:{address[1]}"
    return f" at {address}" if isinstance(address, str) else ""


def _outside(cause: str, fix: str) -> dict[str, str]:
    return {"code": "database-unavailable", "cause": mask(cause), "fix": fix}
