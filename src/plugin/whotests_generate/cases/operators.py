"""How a person uses each special method: its word in a test's name, and the expression."""

import re

OPERATORS: dict[str, tuple[str, str]] = {
    "__getitem__": ("getitem", "{it}[{0}]"),
    "__setitem__": ("setitem", "{it}[{0}] = {1}"),
    "__delitem__": ("delitem", "del {it}[{0}]"),
    "__contains__": ("contains", "{0} in {it}"),
    "__iter__": ("iteration", "iter({it})"),
    "__enter__": ("as_context_manager", "with {it}"),
    "__neg__": ("negation", "-{it}"),
    "__invert__": ("inversion", "~{it}"),
    "__copy__": ("copy", "{copy}.copy({it})"),
    "__deepcopy__": ("deepcopy", "{copy}.deepcopy({it})"),
    "__reduce__": ("copy", "{copy}.copy({it})"),
    "__reduce_ex__": ("copy", "{copy}.copy({it})"),
    "__getstate__": ("copy", "{copy}.copy({it})"),
    "__hash__": ("hash", "{it} in {{{it}}}"),
    "__getattr__": ("getattr", "getattr({it}, {0}, None)"),
}
for _name in ("len", "repr", "str", "bool", "int", "float", "bytes", "abs", "next", "reversed"):
    OPERATORS[f"__{_name}__"] = (_name, f"{_name}({{it}})")
for _name, _symbol in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    OPERATORS[f"__{_name}__"] = (_name, f"{{it}} {_symbol} {{0}}")
for _name, _symbol in {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "matmul": "@"},
    **{"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"},
}.items():
    OPERATORS[f"__{_name}__"] = (_name, f"{{it}} {_symbol} {{0}}")
    OPERATORS[f"__r{_name}__"] = (f"reflected_{_name}", f"{{0}} {_symbol} {{it}}")
    OPERATORS[f"__i{_name}__"] = (f"{_name}_in_place", f"{{it}} {_symbol}= {{0}}")


def is_statement(form: str) -> bool:
    return form.startswith("del ") or re.search(r" ([-+*/%@&|^]|//|<<|>>)?= ", form) is not None
