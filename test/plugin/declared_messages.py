"""Prints the fields of TypedDicts, or unions of them, by message. Takes a module, then names."""

import importlib
import json
import sys
import types
import typing

# Only mypy reads the protocol of runs, so it may use this name on any Python.
sys.modules["typing_extensions"] = types.SimpleNamespace(NotRequired=list)


def messages(declared):
    if typing.get_origin(declared) is typing.Union:
        return {
            tag: fields for member in typing.get_args(declared) for tag, fields in messages(member).items()
        }
    fields = declared.__annotations__
    tag = fields.get("event") or fields.get("do")
    if isinstance(tag, typing.ForwardRef):
        tag = eval(tag.__forward_arg__, vars(typing))
    return dict.fromkeys(typing.get_args(tag) or [""], sorted(fields))


module = importlib.import_module(sys.argv[1])
print(json.dumps([messages(getattr(module, name)) for name in sys.argv[2:]]))
