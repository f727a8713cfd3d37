"""The stages of the design flow at which a netlist is measured."""

from typing import Literal, get_args

from .errors import InputError

__all__ = ["STAGES", "Stage", "validate_stage"]

# `layout` includes glitches, wires and the clock tree; `synthesis` includes none of them.
type Stage = Literal["layout", "synthesis"]

STAGES: tuple[Stage, ...] = get_args(Stage.__value__)


def validate_stage(stage: str, wire_ff_per_um: float | None = None, spef: object = None) -> None:
    """Raise `InputError` if `stage` is unknown, or if a given source of wires would be ignored."""
    if stage not in STAGES:
        raise InputError(f"stage must be one of {', '.join(STAGES)}; got {stage!r}")
    if stage != "layout" and (wire_ff_per_um is not None or spef is not None):
        raise InputError(f"--wire-ff-per-um and --spef need --stage layout; got --stage {stage}")
    if wire_ff_per_um is not None and spef is not None:
        raise InputError("--wire-ff-per-um and --spef are mutually exclusive")
