"""What the `views`, `orm` and `forms` parts of the adapters tell test generation, in the same terms."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

#: Gives the name by which a test refers to a member of a module, and notes the import.
Member = Callable[[str, str], str]


@dataclass(eq=False)
class Field:
    """A column, a form's field, or a part of a request."""

    name: str
    #: text, email, url, slug, uuid, int, float, decimal, bool, date, datetime, time, duration, ip, file,
    #: list, object, or reference.
    kind: str = "text"
    required: bool = True
    choices: tuple[Any, ...] = ()
    #: The inclusive bounds of a number, or of a length.
    least: float | None = None
    most: float | None = None
    step: float | None = None
    pattern: str = ""
    default: Any = None
    unique: bool = False
    #: The model class that a reference points to.
    target: type | None = None
    #: A reference's attribute that holds the key, such as `owner_id`.
    column: str = ""
    #: An object's fields, or the one item of a list.
    parts: list[Field] = field(default_factory=list)


@dataclass(eq=False)
class Model:
    cls: type
    #: The attribute of the primary key.
    key: str
    fields: list[Field]
    is_user: bool = False

    def field(self, name: str) -> Field | None:
        return next((each for each in self.fields if name in (each.name, each.column)), None)


@dataclass(eq=False)
class Route:
    method: str
    #: Such as `/orders/{order_id}`.
    path: str
    #: What the framework finds it by. Empty when a test writes the path out.
    name: str
    parameters: list[Field]
    #: The function that answers. It may be a framework's, inherited by `owner`.
    handler: Any
    owner: type | None = None
    #: The model class that the view declares.
    model: type | None = None
    query: list[Field] = field(default_factory=list)
    #: A declared body. A form that the view makes is seen only when it runs.
    body: Field | None = None
    is_json: bool = False
    #: The framework does not say which methods it takes.
    takes_any_method: bool = False


@dataclass
class Form:
    """A form or a serializer that a view has made."""

    fields: list[Field]
    #: The fields that it rejected.
    errors: list[str]


_FORMATS = {
    **{name: name for name in ("email", "date", "time", "duration")},
    **{"date-time": "datetime", "uri": "url", "binary": "file", "ipv4": "ip", "ipvanyaddress": "ip"},
    **dict.fromkeys(["uuid", "uuid4"], "uuid"),
}
_TYPES = {"integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "object"}
_DEEPEST = 4


def field_of_schema(
    name: str, schema: Mapping[str, Any], document: Mapping[str, Any], required: bool = True, depth: int = 0
) -> Field:
    """Reads a JSON Schema. References are looked up in `document`."""
    schema = dict(schema)
    while True:
        options = schema.pop("anyOf", None) or schema.pop("oneOf", None) or schema.pop("allOf", None)
        if options:
            schema = {**next((each for each in options if each.get("type") != "null"), {}), **schema}
        elif "$ref" in schema:
            target: Any = document
            for key in schema.pop("$ref").split("/")[1:]:
                target = target[key]
            schema = {**target, **schema}
        else:
            break
    kind = _FORMATS.get(schema.get("format", "")) or _TYPES.get(str(schema.get("type")), "text")
    kind = "file" if "contentMediaType" in schema else kind
    made = Field(name, kind, required, default=schema.get("default"), pattern=schema.get("pattern", ""))
    made.choices = tuple(schema.get("enum") or ([schema["const"]] if "const" in schema else ()))
    made.step = schema.get("multipleOf")
    made.least = next((schema[key] for key in ("minimum", "minLength", "minItems") if key in schema), None)
    made.most = next((schema[key] for key in ("maximum", "maxLength", "maxItems") if key in schema), None)
    margin = 1 if kind == "int" else 0.01
    if "exclusiveMinimum" in schema:
        made.least = schema["exclusiveMinimum"] + margin
    if "exclusiveMaximum" in schema:
        made.most = schema["exclusiveMaximum"] - margin
    if depth < _DEEPEST and kind == "list":
        made.parts = [field_of_schema(name, schema.get("items") or {}, document, True, depth + 1)]
    elif depth < _DEEPEST:
        made.parts = [
            field_of_schema(key, each, document, key in schema.get("required", ()), depth + 1)
            for key, each in schema.get("properties", {}).items()
            if not each.get("readOnly")
        ]
    return made


def kind_by_class(thing: object, kinds: Mapping[str, str]) -> str:
    """The kind of the nearest of its classes that `kinds` names."""
    return next((kinds[each.__name__] for each in type(thing).__mro__ if each.__name__ in kinds), "text")
