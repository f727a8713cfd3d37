"""Bit-accurate NumPy models of the machines, with a host that never stalls."""

from typing import Any

from ..blueprints.base import Blueprint
from ..blueprints.registry import PartRegistry
from ..ports import Evidence, Outcome
from ..trace import Trace
from .base import Counts, Delivery, Rows
from .sinks.sequential import SequentialSink

__all__ = [
    "Counts",
    "Delivery",
    "Rows",
    "SequentialSink",
    "Trace",
    "build_part",
    "register_part",
    "simulate",
]

_registry = PartRegistry("reference", __name__)
register_part = _registry.register


def build_part(blueprint: object, trace: Trace) -> Any:
    """Build the reference model of `blueprint`, which records its probes in `trace`.

    A whole machine has `simulate(evidence)`; `base.py` has the protocols of its parts.
    """
    return _registry.get_builder(blueprint)(blueprint, trace)


def simulate(blueprint: Blueprint, evidence: Evidence, trace: Trace | None = None) -> Outcome:
    """Simulate `blueprint` on `evidence`, and return the results with their status and timing.

    Every probe is recorded in `trace`, up to its horizon.
    """
    outcome: Outcome = build_part(blueprint, trace or Trace()).simulate(evidence)
    return outcome
