"""Serialisation of parsed libraries. Loading constructs only the listed types, and runs no code.

`records.json` holds a list of nodes, children first. A node is a JSON scalar, or a type name
followed by the indices of its children. `values.f64` holds the elements of all arrays.
"""

import dataclasses
import json
import math
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

__all__ = ["load_records", "save_records"]

NODES_FILE, VALUES_FILE = "records.json", "values.f64"
DTYPE = np.dtype("<f8")
CONTAINERS: dict[str, Callable[..., Any]] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
}


def save_records(root: list[Any], directory: Path) -> None:
    """Write `root` to `directory`.

    `root` may nest dataclasses, named tuples, containers, float arrays and scalars.
    """
    nodes: list[Any] = []
    values = bytearray()
    indices: dict[Hashable, int] = {}

    def add_node(item: Any) -> int:
        """Return the index of the node for `item`. Equal scalars and arrays are stored once."""
        is_scalar = item is None or isinstance(item, str | int | float)
        is_array = isinstance(item, np.ndarray)
        key = repr(item) if is_scalar else (item.shape, item.tobytes()) if is_array else id(item)
        if key not in indices:
            if is_scalar:
                node = item
            elif is_array:
                offset = len(values) // DTYPE.itemsize
                node = ["ndarray", *map(add_node, (offset, *item.shape))]
                values.extend(item.astype(DTYPE).tobytes())
            else:
                node = [type(item).__name__, *map(add_node, _get_children(item))]
            indices[key] = len(nodes)
            nodes.append(node)
        return indices[key]

    add_node(root)
    (directory / NODES_FILE).write_text(json.dumps(nodes, separators=(",", ":")), encoding="utf-8")
    (directory / VALUES_FILE).write_bytes(values)


def load_records(directory: Path, record_types: Iterable[type]) -> Any:
    """Load the records that `save_records` wrote to `directory`.

    `record_types` lists the dataclasses and named tuples that may be constructed.
    """
    values = np.fromfile(directory / VALUES_FILE, DTYPE)

    def get_array(offset: int, *shape: int) -> Any:
        return values[offset : offset + math.prod(shape)].reshape(shape)

    constructors: dict[str, Callable[..., Any]] = {kind.__name__: kind for kind in record_types}
    constructors |= {**CONTAINERS, "ndarray": get_array}
    nodes = json.loads((directory / NODES_FILE).read_bytes())
    for index, node in enumerate(nodes):
        if type(node) is list:
            nodes[index] = constructors[node[0]](*[nodes[child] for child in node[1:]])
    return nodes[-1]


def _get_children(item: Any) -> list[Any]:
    if dataclasses.is_dataclass(item):
        return [getattr(item, field.name) for field in dataclasses.fields(item)]
    if isinstance(item, dict):
        return [element for pair in item.items() for element in pair]
    return list(item)
