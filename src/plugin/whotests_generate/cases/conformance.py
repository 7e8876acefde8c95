"""Whether a value is what an annotation says."""

import collections.abc as abc
import typing
from itertools import islice
from typing import Any

from .shapes import UNIONS, UNKNOWN, Annotations

PROMOTED = {float: (int, float), complex: (int, float, complex), bytes: (bytes, bytearray, memoryview)}
MOST_ITEMS = 200


class Conformance:
    """`in_doubt` is the answer where a run cannot tell, as for a protocol, a callable or a generic class.

    A bug is suspected only when the arguments conform without doubt, and the result does not, without doubt.
    """

    def __init__(self, annotations: Annotations, in_doubt: bool) -> None:
        self._annotations, self._in_doubt = annotations, in_doubt

    def holds(self, value: Any, annotation: Any, module: str) -> bool:
        hint = self._annotations.resolve(annotation, module)
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if value is NotImplemented or hint is UNKNOWN:
            return True
        if origin in UNIONS:
            return any(self.holds(value, arg, module) for arg in args)
        if origin is typing.Literal:
            return value in args
        if isinstance(hint, typing.TypeVar):
            bounds = hint.__constraints__ or (hint.__bound__ or UNKNOWN,)
            return any(self.holds(value, bound, module) for bound in bounds)
        if not isinstance(origin, type) or origin.__module__ in ("typing", "typing_extensions"):
            return self._in_doubt
        if vars(origin).get("_is_protocol"):
            return self._in_doubt
        if hasattr(origin, "__total__"):
            return self._is_record(value, origin)
        if not isinstance(value, PROMOTED.get(origin, origin)):
            # numpy's numbers stand in for Python's, and type checkers let them.
            is_numpy = type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0
            return is_numpy and (origin.__module__ == "numpy" or self.holds(value.item(), origin, module))
        return not args or args == ((),) or self._has_items(value, origin, args, module)

    def _is_record(self, value: Any, record: Any) -> bool:
        if not isinstance(value, dict):
            return False
        for key, annotation in record.__annotations__.items():
            module = getattr(annotation, "__forward_module__", None) or record.__module__
            if key in value:
                if not self._in_doubt and not self.holds(value[key], annotation, module):
                    return False
            elif self._is_required(record, key, module):
                return False
        return True

    def _is_required(self, record: Any, key: str, module: str) -> bool:
        """`__required_keys__` overlooks `Required` and `NotRequired` in an annotation that is a string."""
        hint = self._annotations.evaluate(record.__annotations__[key], module)
        while origin := typing.get_origin(hint):
            name = getattr(origin, "_name", "")
            if name in ("Required", "NotRequired"):
                return name == "Required"
            if origin is not typing.Annotated and name != "ReadOnly":
                break
            hint = self._annotations.evaluate(typing.get_args(hint)[0], module)
        if hint is UNKNOWN:
            return not self._in_doubt
        return key in getattr(record, "__required_keys__", ())

    def _has_items(self, value: Any, origin: type, args: tuple[Any, ...], module: str) -> bool:
        if origin.__module__ not in ("builtins", "collections", "collections.abc"):
            return self._in_doubt
        if origin is tuple and Ellipsis not in args:
            if any(
                getattr(arg, "__unpacked__", False) or "Unpack[" in repr(arg) or repr(arg)[0] == "*"
                for arg in args
            ):
                return self._in_doubt
            return len(value) == len(args) and all(self.holds(v, arg, module) for v, arg in zip(value, args))
        if isinstance(value, dict) and issubclass(origin, abc.Mapping) and len(args) == 2:
            pairs = islice(value.items(), MOST_ITEMS)
            return all(self.holds(k, args[0], module) and self.holds(v, args[1], module) for k, v in pairs)
        # Only an argument is made just to be checked, so only its iterator may be used up.
        is_readable = type(value) in (list, set, frozenset, tuple, str) or not self._in_doubt
        if not is_readable or not isinstance(value, abc.Iterable):
            return self._in_doubt
        return all(
            self.holds(item, args[0], module) for item in islice(value, MOST_ITEMS) if item is not value
        )
