"""Reports the paths that code asks about without opening them. Python has no audit event for that."""

from __future__ import annotations

import os
import sys
from _operator import getitem
from types import BuiltinFunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    # Gets the path, the name of the function that was called, and the frame that called it.
    Listener = Callable[[Any, str, FrameType], None]


def listen_to_lookups(listener: Listener) -> None:
    """Wraps the functions that os.path, pathlib and glob are built on."""
    # On Windows, some of os.path is compiled and does not call os.stat.
    places = {os: "stat lstat access", os.path: "exists lexists isfile isdir islink"}
    wrappers: dict[object, object] = {}
    for module, names in places.items():
        for name in names.split():
            original = getattr(module, name)
            if type(original) is BuiltinFunctionType:
                wrappers[original] = _wrap(original, name, listener)
                setattr(module, name, wrappers[original])
    # In some versions, these modules copy the functions into a class when they are imported.
    for name, holder in (("pathlib", "_NormalAccessor"), ("glob", "_StringGlobber"), ("glob", "_Globber")):
        owner = getattr(sys.modules.get(name), holder, None)
        for attribute in ("stat", "lstat", "lexists"):
            if wrapper := wrappers.get(getattr(owner, attribute, None)):
                setattr(owner, attribute, wrapper)


def _wrap(original: Any, name: str, listener: Listener) -> object:
    current_frame = sys._getframe

    class Wrapper:
        """Acts as the original does in sets such as os.supports_fd, in inspect, in pickle and in a class."""

        __slots__ = ()

        def __call__(self, /, *args: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            try:
                if options.get("dir_fd") is None:
                    listener(args[0] if args else options["path"], name, current_frame(1))
            except Exception:
                # Whatever is wrong with the arguments is for the original to say.
                pass
            try:
                return original(*args, **options)
            except BaseException as error:
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise

        def __getattribute__(self, attribute: str) -> Any:
            if attribute == "__reduce_ex__":
                return lambda protocol: (getitem, ((original,), 0))
            return getattr(original, attribute)

        def __eq__(self, other: object) -> bool:
            return other is self or other is original

        def __hash__(self) -> int:
            return hash(original)

        def __repr__(self) -> str:
            return repr(original)

    return Wrapper()
