"""The schema of a model file: a tree of objects, each with a kind and named entries."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, np.ndarray]


class Schema(NamedTuple):
    """The stored form of a dataclass: its kind, and the field that each entry is read into."""

    kind: str
    field_by_entry: dict[str, str]


# Runtime settings, as (kind, entry). They are not written, and are ignored in files that have them,
# so that a file opens on any machine. Their fields take the default.
_TRANSIENT_ENTRIES = {("query", "device")}

_CLASS_BY_KIND: dict[str, type] = {}
_SCHEMA_BY_CLASS: dict[type, Schema] = {}


def stored[Class: type](kind: str, /, **field_by_entry: str) -> Callable[[Class], Class]:
    """Register a dataclass for serialization.

    Parameters
    ----------
    kind : str
        The name of the class in the file format.
    **field_by_entry : str
        ``entry="field"`` for each field whose entry in the file has another name. The other
        fields are stored under their own names, so renaming a field needs such an argument.

    Returns
    -------
    callable
        The class decorator.
    """

    def register_class(cls: Class) -> Class:
        names = [field.name for field in dataclasses.fields(cls)]
        if unknown := sorted(set(field_by_entry.values()) - set(names)):
            raise TypeError(f"{cls.__name__} has no fields {unknown}, which {kind!r} names.")
        entry_by_field = {name: entry for entry, name in field_by_entry.items()}
        _CLASS_BY_KIND[kind] = cls
        _SCHEMA_BY_CLASS[cls] = Schema(
            kind, {entry_by_field.get(name, name): name for name in names}
        )
        return cls

    return register_class


def get_schemas() -> list[Schema]:
    """Return the schemas of all registered classes.

    Returns
    -------
    list of Schema
        In order of registration.
    """
    return list(_SCHEMA_BY_CLASS.values())


def _drop_transient_entries(kind: str, entries: dict[str, Any]) -> dict[str, Any]:
    return {
        entry: item for entry, item in entries.items() if (kind, entry) not in _TRANSIENT_ENTRIES
    }


def pack_value(value: Any, arrays: Arrays) -> Any:
    """Convert `value` to a JSON tree.

    Parameters
    ----------
    value : object
        A scalar, array, container or registered dataclass.
    arrays : dict of ndarray
        Receives the arrays in `value`. The tree refers to them by key.

    Returns
    -------
    object
        The tree.
    """
    if isinstance(value, np.ndarray):
        key = str(len(arrays))
        arrays[key] = np.ascontiguousarray(value)
        return {"array": key}
    if isinstance(value, dict):
        return {"entries": {name: pack_value(item, arrays) for name, item in value.items()}}
    if isinstance(value, tuple | list):
        return [pack_value(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if type(value) not in _SCHEMA_BY_CLASS:
        raise TypeError(f"{type(value).__name__} cannot be saved: it is not marked with @stored.")
    kind, field_by_entry = _SCHEMA_BY_CLASS[type(value)]
    entries = {entry: getattr(value, name) for entry, name in field_by_entry.items()}
    return {"kind": kind} | pack_value(_drop_transient_entries(kind, entries), arrays)


def unpack_tree(tree: Any, arrays: Arrays) -> Any:
    """Invert `pack_value`.

    Parameters
    ----------
    tree : object
        The JSON tree.
    arrays : dict of ndarray
        The arrays that the tree refers to.

    Returns
    -------
    object
        The value, with tuples for its sequences. A field that the file lacks, because it was
        added in a later release, has its default.
    """
    match tree:
        case {"array": key}:
            return arrays[key]
        case {"kind": kind, "entries": entries}:
            if kind not in _CLASS_BY_KIND:
                raise ValueError(
                    f"The file contains the unregistered kind {kind!r}. Import the module that "
                    "defines it, or upgrade NNCDE."
                )
            cls, entries = _CLASS_BY_KIND[kind], _drop_transient_entries(kind, entries)
            field_by_entry = _SCHEMA_BY_CLASS[cls].field_by_entry
            return cls(
                **{
                    field_by_entry[entry]: unpack_tree(item, arrays)
                    for entry, item in entries.items()
                }
            )
        case {"entries": entries}:
            return {name: unpack_tree(item, arrays) for name, item in entries.items()}
        case list():
            return tuple(unpack_tree(item, arrays) for item in tree)
    return tree
