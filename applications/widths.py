"""Copies the widths that were derived for a machine back into its design."""

from dataclasses import replace

from ..algorithms.blueprints.base import Blueprint
from ..design import Design

__all__ = ["record_widths"]


def record_widths(design: Design, blueprint: Blueprint) -> Design:
    """Return `design` with the bit widths of `blueprint`.

    `Design.to_toml` omits the widths that were derived.
    """
    return replace(design, machine=design.machine.model_copy(update=blueprint.widths))
