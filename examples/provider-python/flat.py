"""The memo's object of strings, to and from the flattened values of `values.wit`."""

from types import EllipsisType

from wit_world.imports.values import (
    Node,
    Node_Attributes,
    Node_Null,
    Node_Prefix,
    Node_Text,
    Node_Unknown,
    Value,
)

# `None` is null, and `...` is not known until apply. A null object has no attributes.
Attributes = dict[str, str | None | EllipsisType]

# Attributes travel without their names, in this order.
NAMES = sorted(["name", "text", "author"])


def decode(value: Value) -> Attributes:
    text, start = value.text.encode(), 0
    found: list[str | None | EllipsisType] = []
    for node in value.nodes[1:]:
        match node:
            case Node_Null():
                found.append(None)
            case Node_Unknown():
                found.append(...)
            case Node_Text(length):
                found.append(text[start : start + length].decode())
                start += length
            case Node_Prefix(length):
                # This refines the unknown before it, and a provider is free to forget that.
                start += length
    return dict(zip(NAMES, found, strict=bool(found)))


def encode(attributes: Attributes) -> Value:
    if not attributes:
        return Value([Node_Null()], "")
    nodes: list[Node] = [Node_Attributes(len(NAMES))]
    text = ""
    for item in (attributes[name] for name in NAMES):
        if isinstance(item, str):
            nodes.append(Node_Text(len(item.encode())))
            text += item
        else:
            nodes.append(Node_Null() if item is None else Node_Unknown(0))
    return Value(nodes, text)
