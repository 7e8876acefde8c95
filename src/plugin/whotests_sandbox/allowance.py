"""The `sandbox-allow` setting: what the user lets sandboxed code reach."""

import contextlib
import re
import socket
from collections.abc import Iterable

from whotests_core.unpatched import os

from .effects import CONNECT, DATABASE, FILE, LISTEN, PROGRAM, Effect, is_within, on_port

_ADDRESS = re.compile(r"\[?([^/\\\]]+?)\]?:(\d+)")


def resolve_entries(entries: Iterable[str], root: str) -> list[str]:
    """Spells each entry as effects do. A host name also stands for its numeric addresses."""
    resolved: list[str] = []
    for entry in entries:
        if address := _ADDRESS.fullmatch(entry):
            hosts, port = [address[1]], int(address[2])
            with contextlib.suppress(OSError):  # Code that uses the name will fail to resolve it too.
                hosts += [str(found[4][0]) for found in socket.getaddrinfo(hosts[0], port)]
            resolved += [effect.target for host in hosts for effect in on_port(CONNECT, host, port)]
        else:
            resolved.append(os.path.realpath(os.path.join(root, os.path.expanduser(entry))))
    return resolved


def is_allowed(effect: Effect, resolved: Iterable[str]) -> bool:
    if effect.kind not in (FILE, CONNECT, LISTEN, DATABASE, PROGRAM):
        return False
    target = effect.detail if effect.kind == DATABASE else effect.target
    return any(is_within(target, entry) for entry in resolved)
