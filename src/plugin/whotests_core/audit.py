"""One audit hook, shared by all who listen: a hook is called for every event, and cannot be removed."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    Listener = Callable[[tuple[Any, ...], FrameType], None]

_listeners: dict[str, list[Listener]] = {}
_installed = False


class Refusal(OSError):
    """Raised by a listener to make the audited operation fail."""


def listen(event: str, listener: Listener) -> None:
    """`listener` gets the event's arguments and the frame that caused it."""
    global _installed
    _listeners.setdefault(event, []).append(listener)
    if not _installed:
        _installed = True
        sys.addaudithook(_make_hook())


def stop_listening() -> None:
    _listeners.clear()


def _make_hook() -> Callable[[str, tuple[Any, ...]], None]:
    # The hook outlives this module's globals, so it holds all that it needs.
    listeners, current_frame = _listeners, sys._getframe

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event in listeners:
            for listener in listeners[event]:
                try:
                    # A script is started by the interpreter itself, with no frame.
                    listener(args, current_frame().f_back or current_frame())
                except Refusal:
                    raise
                except Exception:
                    # Odd arguments, or a mocked os module, must not change what the test sees.
                    continue

    return hook
