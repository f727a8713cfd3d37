"""The design file: typed, validated parameters, presets, and the built-in designs."""

from .files import (
    Design,
    DesignLike,
    Settings,
    list_builtin_designs,
    load_design,
    read_builtin_design,
)

__all__ = [
    "Design",
    "DesignLike",
    "Settings",
    "list_builtin_designs",
    "load_design",
    "read_builtin_design",
]
