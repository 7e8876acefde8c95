"""`os` as it was before any test could patch it.

Our code runs in the midst of tests that mock `os` or fake the whole file system. It must neither be misled
by their mocks nor add to their calls.
"""

from __future__ import annotations

import genericpath
import os as _os
from types import FunctionType, SimpleNamespace

__all__ = ["os"]


def _copy_of_os() -> SimpleNamespace:
    copy = SimpleNamespace(**vars(_os))
    # The functions of os.path call os and each other through their globals, so they get globals of their own.
    scopes = {module.__name__: {**vars(module), "os": copy} for module in (genericpath, _os.path)}
    for scope in scopes.values():
        for name, value in list(scope.items()):
            if type(value) is FunctionType and value.__globals__["__name__"] in scopes:
                own_globals = scopes[value.__globals__["__name__"]]
                scope[name] = FunctionType(
                    value.__code__, own_globals, name, value.__defaults__, value.__closure__
                )
                scope[name].__kwdefaults__ = value.__kwdefaults__
    copy.path = SimpleNamespace(**scopes[_os.path.__name__])
    return copy


TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
else:
    os = _copy_of_os()
