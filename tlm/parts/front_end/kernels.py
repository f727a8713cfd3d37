"""Bit-accurate kernels for the front end's datapath. Each call processes one frame."""

from typing import NamedTuple

import numpy as np

from ....algorithms.blueprints.front_end.system import TAPER_BITS, TWIDDLE_BITS
from ....support.arrays import Ints
from ....support.jit import jit_inline, jit_kernel, popcount

__all__ = ["FourierActivity", "convert_to_polar", "taper_frame", "transform_frame"]

TWIDDLE_MASK = (1 << TWIDDLE_BITS) - 1


class FourierActivity(NamedTuple):
    """Toggle counts of the Fourier stage over one frame."""

    rotations: int  # the twiddle ROM's address
    twiddles: int
    partial_products: int
    products: int
    sums: int
    stored: int


def taper_frame(samples: Ints, taper: Ints, sample_bits: int) -> Ints:
    """Return `samples` as signed values multiplied by the window function `taper`.

    `samples` holds two's complement codes of width `sample_bits`, with shape (samples, channels).
    """
    signed = np.where(samples >> (sample_bits - 1), samples - (1 << sample_bits), samples)
    return (signed * taper[:, np.newaxis] + (1 << (TAPER_BITS - 1))) >> TAPER_BITS


@jit_inline
def _update_value(previous: Ints, offset: int, value: int, mask: int) -> int:
    """Store `value` in `previous[offset]`, and return the number of toggled bits in `mask`."""
    toggles: int = popcount((previous[offset] ^ value) & mask)
    previous[offset] = value
    return toggles


@jit_kernel
def transform_frame(
    tapered: Ints, twiddles: Ints, first_bin: int, bit_widths: Ints, memory: Ints, previous: Ints
) -> FourierActivity:
    """Accumulate the DFT of the frame `tapered` in `memory`, and return the toggle counts.

    Args:
        tapered: The windowed samples, of shape (samples, channels).
        twiddles: The two components of each twiddle factor, of shape (samples, 2).
        first_bin: The index of the lowest frequency bin.
        bit_widths: The widths of a sample and of a sum.
        memory: The output, of shape (bins, channels × 2).
        previous: Three rows with the last twiddle factor, products and sums; updated in place.
    """
    window_length, channel_count = tapered.shape
    sample_mask, sum_mask = (1 << bit_widths[0]) - 1, (1 << bit_widths[1]) - 1
    previous_twiddle, previous_products, previous_sums = previous[0], previous[1], previous[2]
    rotations = twiddle_toggles = partial_products = products = sums = stored = 0
    for sample_index in range(window_length):
        rotation, sample_twiddle_toggles = first_bin * sample_index % window_length, 0
        for index in range(len(memory)):
            words = memory[index]
            for component in range(2):
                factor = twiddles[rotation, component]
                sample_twiddle_toggles += _update_value(
                    previous_twiddle, component, factor, TWIDDLE_MASK
                )
                for channel in range(channel_count):
                    offset = 2 * channel + component
                    term = (
                        (tapered[sample_index, channel] * factor >> (TWIDDLE_BITS - 2)) + 1
                    ) >> 1
                    total = words[offset] + term if sample_index else term
                    products += _update_value(previous_products, offset, term, sum_mask)
                    sums += _update_value(previous_sums, offset, total, sum_mask)
                    stored += _update_value(words, offset, total, sum_mask)
            next_rotation = (
                rotation
                + sample_index
                - (window_length if rotation + sample_index >= window_length else 0)
            )
            rotations += popcount(rotation ^ next_rotation)
            rotation = next_rotation
        twiddle_toggles += sample_twiddle_toggles
        # Each twiddle bit drives one adder for every 1 bit of the sample.
        for channel in range(channel_count):
            partial_products += sample_twiddle_toggles * popcount(
                tapered[sample_index, channel] & sample_mask
            )
    return FourierActivity(rotations, twiddle_toggles, partial_products, products, sums, stored)


@jit_kernel
def convert_to_polar(
    spectrum: Ints, arctangents: Ints, bit_widths: Ints, previous: Ints
) -> tuple[Ints, Ints]:
    """Convert `spectrum` to polar form with one CORDIC per channel.

    Args:
        spectrum: The sums, of shape (bins, channels × 2).
        arctangents: The rotation angle of each CORDIC iteration.
        bit_widths: The widths of a sum and of an angle.
        previous: The x, y and angle registers, of shape (channels, 3); updated in place.

    Returns:
        The magnitudes and angles, of shape (2, bins, channels), and the toggles of the x, y and
        angle registers.
    """
    sum_mask, angle_mask = (1 << bit_widths[0]) - 1, (1 << bit_widths[1]) - 1
    polar = np.empty((2, len(spectrum), len(previous)), np.int64)
    toggles = np.zeros(3, np.int64)
    for index in range(len(spectrum)):
        for channel in range(len(previous)):
            x, y, angle = spectrum[index, 2 * channel], spectrum[index, 2 * channel + 1], 0
            for step in range(-2, len(arctangents)):  # load, negate, then the rotations
                if step == -1 and x < 0:
                    x, y, angle = -x, -y, (angle_mask + 1) // 2
                elif step >= 0 and y < 0:
                    x, y, angle = x - (y >> step), y + (x >> step), angle - arctangents[step]
                elif step >= 0:
                    x, y, angle = x + (y >> step), y - (x >> step), angle + arctangents[step]
                toggles[0] += _update_value(previous[channel], 0, x, sum_mask)
                toggles[1] += _update_value(previous[channel], 1, y, sum_mask)
                toggles[2] += _update_value(previous[channel], 2, angle, angle_mask)
            polar[0, index, channel], polar[1, index, channel] = x, angle
    return polar, toggles
