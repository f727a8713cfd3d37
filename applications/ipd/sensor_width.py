"""Derivation of `model.sensor_bits`, the width of a phase, from `machine.max_error`."""

from dataclasses import replace
from math import ceil, log2

import numpy as np

from ...algorithms.exact import compute_posterior
from ...design import Design
from ...design.machine import MachineSection
from ...support.errors import log_warning
from .config import DEFAULT_SENSOR_BITS, SENSOR_BITS, IpdConfig
from .model import TURN, PhaseModel

__all__ = ["resolve_sensor_bits"]

ROOM_RESIDUAL_RAD = 0.7  # the RMS phase residual that reverberation causes, whatever `sigma` is
ERROR_SIGMAS = 3.1  # 0.2% of errors are larger, and they matter only in a near-tie
COMPETITOR_SIGMAS = 5.0  # the Euclidean distance between competing lines' means, over `sigma`


def resolve_sensor_bits(design: Design, column_count: int | None = None) -> Design:
    """Return `design` with a `model.sensor_bits` that meets `machine.max_error`.

    A derived width is at least the default. An explicit width is retained. A warning is logged if
    the resulting width can exceed `max_error`. `Design.to_toml` omits a derived width.
    `column_count` is the number of columns in an inference; by default, those of all frames.
    """
    section, machine = design.get_section(IpdConfig), design.get_section(MachineSection)
    required_bits = _compute_required_bits(section, machine, column_count)
    bits = section.sensor_bits or max(DEFAULT_SENSOR_BITS, min(required_bits, SENSOR_BITS[-1]))
    if bits < required_bits:
        remedy = (
            f"{required_bits} meets it"
            if required_bits in SENSOR_BITS
            else f"no width up to the limit of {SENSOR_BITS[-1]} meets it, so increase model.sigma"
        )
        log_warning(
            f"model.sensor_bits = {bits} can miss machine.max_error = {machine.max_error:g} on "
            f"this model; {remedy}"
        )
    return replace(design, model=section.model_copy(update={"sensor_bits": bits}))


def _compute_required_bits(
    section: IpdConfig, machine: MachineSection, column_count: int | None
) -> int:
    """Return the minimum phase bit width for `section` that meets `machine.max_error`.

    An inference has `column_count` columns. Return 0 if there is no error bound or no rounding.
    """
    if not machine.is_log_domain or machine.source == "stream":
        return 0
    # Rounding has an RMS error of step / √12, and x nats between tied lines are a TV of x / 4.
    sensitivity = _compute_sensitivity(section, machine, column_count)
    tv_per_step = ERROR_SIGMAS * sensitivity / np.sqrt(12) / 4
    return ceil(log2(max(TURN * tv_per_step / machine.max_error, 1)))


def _compute_sensitivity(
    section: IpdConfig, machine: MachineSection, column_count: int | None
) -> float:
    """Return the sensitivity of the model `section` on `machine` to phase rounding.

    The sensitivity is the RMS error of the log-likelihood ratio of two competing lines over
    `column_count` columns, per radian of RMS rounding error.
    """
    if machine.source == "table":  # the means are exact, and both lines share a reading's error
        return COMPETITOR_SIGMAS / section.sigma
    model = PhaseModel(section)
    residuals = np.linspace(0, TURN / 2, 1 << 12)
    slopes = np.gradient(model.compute_log_gaussian(residuals), residuals)
    mean_square_slope = max(
        compute_posterior(-0.5 * (residuals / spread) ** 2) @ slopes**2
        for spread in (section.sigma, max(section.sigma, ROOM_RESIDUAL_RAD))
    )
    column_count = column_count or model.column_count * section.frames
    return float(np.sqrt(2 * column_count * mean_square_slope))
