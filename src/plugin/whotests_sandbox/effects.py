"""What code can do outside its own process, in the terms that both layers and every policy share."""

import re
from collections.abc import Callable
from typing import NamedTuple

from whotests_core.unpatched import os

FILE, PROGRAM, SIGNAL, SYSTEM = "file", "program", "signal", "system"
CONNECT, LISTEN, DATABASE = "connect", "listen", "database"
SQLITE_SIDE_FILES = ("-journal", "-wal", "-shm")
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

#: Devices that keep nothing, a process's own entries, and the shared memory of multiprocessing.
_HARMLESS_PATH = re.compile(
    r"/dev/(null|zero|full|u?random|tty|ptmx|pts/\d+|fd/\d+|std(out|err)|shm/(sem\.|psm_|pym-).*)"
    r"|/proc/\d+/.*|(?i:(\\\\[.?]\\)?nul|\\\\\.\\pipe\\(pyc|python-pipe)-.*)"
)
#: Where the C library asks for the names of hosts and users.
_LOOKUP_SOCKET = re.compile(r"(/var)?/run/(nscd|systemd/(resolve|userdb))/.*|/var/lib/sss/.*")
_DNS_PORT = 53
_THIS_MACHINE = ("", "localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::")


class Effect(NamedTuple):
    kind: str
    #: For a message, such as `delete` or `connect to`.
    verb: str
    #: An absolute path without links, `host:port`, or a name.
    target: str
    #: For a program, its command line and surroundings. For the new place of a renamed file, the old one.
    detail: str = ""
    #: Why only the kernel's fence could tell what this does.
    unseen: str = ""


def on_file(
    verb: str, path: str, follows_link: bool, resolve: Callable[[str], str] = os.path.realpath
) -> list[Effect]:
    """`path` is absolute, or relative to this process's working folder."""
    if _HARMLESS_PATH.fullmatch(path) and not path.startswith("/proc/"):
        return []
    folder, name = os.path.split(path)
    is_whole = follows_link or name in ("", ".", "..")
    real = resolve(path) if is_whole else os.path.join(resolve(folder), name)
    # Making a folder that exists, or opening one for writing, changes nothing.
    is_idle = os.path.lexists(real) if verb == "create" else verb == "write" and os.path.isdir(real)
    return [] if is_idle or _HARMLESS_PATH.fullmatch(real) else [Effect(FILE, verb, real)]


def on_rename(source: str, destination: str) -> list[Effect]:
    moved = on_file("move", source, False)
    replaced = on_file("replace", destination, False)
    return moved + [each._replace(detail=moved[0].target if moved else "") for each in replaced]


def on_port(kind: str, host: str, port: int) -> list[Effect]:
    """Taking any free port is harmless: libraries do it at import, to see whether there is IPv6."""
    if port == 0 or (kind == CONNECT and port == _DNS_PORT):
        return []
    name = "localhost" if host in _THIS_MACHINE else host
    return [Effect(kind, "connect to" if kind == CONNECT else "listen on", f"{name}:{port}")]


def on_unix_socket(kind: str, path: str) -> list[Effect]:
    if not path or _LOOKUP_SOCKET.fullmatch(path):
        return []
    if path.startswith("\0"):
        return [Effect(kind, "connect to" if kind == CONNECT else "listen on", "@" + path.strip("\0"))]
    if kind == LISTEN:
        return on_file("create", path, False)
    return [Effect(CONNECT, "connect to", os.path.realpath(path))]


def is_within(path: str, folder: str) -> bool:
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
