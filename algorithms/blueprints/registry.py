"""Dispatch on a blueprint's type: each level has one registry of builders."""

import importlib.util
from collections.abc import Callable
from typing import Any

from ...support.errors import InputError

__all__ = ["PartRegistry"]

BLUEPRINT_PACKAGE = f"{__package__}."
ROOT_PACKAGE = f"{__name__.partition('.')[0]}."


class PartRegistry:
    """Maps blueprint types to the callables that build them at one level.

    A builder is stored on its blueprint's class. So when a class from a script or a notebook is
    pickled by value, its builders reach the worker process too.

    Args:
        level: The level's name, for error messages.
        package: The package that holds the level's built-in parts. Each has the same relative
            path there as its blueprint, and is imported when first needed.
    """

    def __init__(self, level: str, package: str) -> None:
        self._level, self._package, self._attribute = level, package, f"_{level}_builder"

    def register[Builder: Callable[..., Any]](
        self, blueprint_type: type
    ) -> Callable[[Builder], Builder]:
        """Return a decorator that makes a class or function the builder of `blueprint_type`.

        Subclasses of `blueprint_type` inherit the builder unless they register their own.
        """

        def add_builder(builder: Builder) -> Builder:
            if _is_builtin(blueprint_type) and not _is_builtin(builder):
                raise InputError(
                    f"{blueprint_type.__name__} is a built-in part and has its {self._level} "
                    f"builder; register {builder.__qualname__} for a subclass of it"
                )
            setattr(blueprint_type, self._attribute, builder)
            return builder

        return add_builder

    def get_builder(self, blueprint: object) -> Callable[..., Any]:
        """Return the builder of `blueprint`'s type, or of its nearest base class that has one.

        A blueprint with a `part_type` attribute is dispatched on that attribute instead.
        """
        part_type = getattr(blueprint, "part_type", type(blueprint))
        for blueprint_type in part_type.__mro__:
            if self._attribute not in vars(blueprint_type):
                self._import_builtin(blueprint_type)
            if self._attribute in vars(blueprint_type):
                builder: Callable[..., Any] = vars(blueprint_type)[self._attribute]
                return builder
        name = part_type.__name__
        raise InputError(
            f"{name} has no {self._level} builder; decorate one with "
            f"@{self._level}.register_part({name}), in a module that is imported with {name}"
        )

    def _import_builtin(self, blueprint_type: type) -> None:
        """Import this level's module for `blueprint_type`, if it is built in and has one."""
        if blueprint_type.__module__.startswith(BLUEPRINT_PACKAGE):
            module = f"{self._package}.{blueprint_type.__module__.removeprefix(BLUEPRINT_PACKAGE)}"
            if importlib.util.find_spec(module):
                importlib.import_module(module)


def _is_builtin(definition: Callable[..., Any]) -> bool:
    return definition.__module__.startswith(ROOT_PACKAGE)
