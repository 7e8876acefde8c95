/** Programs that run, and that between them take every kind of statement through its odd corners. */
export const SAMPLES = {
  'definitions.py': `
    """Module."""
    from __future__ import annotations
    import os.path as p, sys
    from typing import (overload as over, TYPE_CHECKING,)
    from os import *
    if TYPE_CHECKING:
        from . import a
        from ..b.c import d as e

    def deco(*args): return lambda f: f

    class Base(dict, metaclass=type):
        ("Not "
         "code.")
        size: int
        @property
        def x(self): return 1
        @x.setter
        def x(self, value):
            "Only a docstring."

        # A comment at the end.
    try:
        @deco(1,
              2)

        @deco()
        async def go(a=lambda: {1: 2}, *, b: "x" = (
            1)) -> None:
            total: int
            global sys
            class Inner:
                def deep(self): ...
            async with a as b, a:
                async for _ in b:
                    await a
    except* ValueError:
        def go(): pass

    def größe(match, case, type):
        match(case)
        type(match).case = f"{match!r:>{case}} {{ {'#'} \\N{DASH} " \\
            r'\\''
        return (match.
    case)
  `.replace('\\N{DASH}', '\\N{BULLET}'),
  'flow.py': `
    import contextlib
    def loops(items):
        for item in items:
            if item == 1: continue
            elif item == 2:
                break
        else:
            return 0
        while True:
            if items:
                break
        while items and (
                items.pop()):
            pass
        return 1
        print("dead")

    def guarded(x):
        with contextlib.suppress(KeyError):
            with contextlib.nullcontext():
                if x:
                    x += 1
        try:
            if x > 1:
                raise KeyError
        except KeyError:
            if x: return 2
        else:
            x = 0
        finally:
            if x:
                x = 1
        try:
            return x
        finally:
            if x:
                x = 2

    def matches(x):
        match x:
            case [1, *_] if x:
                return 1
            case {"a": 1} | 2:
                x = 3
            case _:
                raise TypeError  # pragma: no cover
        if 0:
            x = 1
        elif not __debug__:
            x = 2
        if x:  # pragma: no branch
            return x

    @staticmethod  # pragma: no cover
    def left_out():
        return 1

    def debug(x):
        if x: # no tests
            print(x)
        else:  # pragma: no cover
            print(0)
        # begin
        print(1)
        print(2)
        # END
        raise NotImplementedError

    loops([1, 2]); loops([]); guarded(0); guarded(3); matches(2)
  `,
};
