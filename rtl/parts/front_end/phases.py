"""The phase stage (thesis figure 6.22): a CORDIC per microphone, and the packer."""

import numpy as np
from myhdl import always, always_comb, intbv, modbv

from ....algorithms.blueprints.front_end.system import FrontEnd
from ....algorithms.ports import get_index_width
from ...bundles import AxiStream
from ...circuit import Bundle, Each, In, Leaf, Out, Processes, Structure, Wire, leaf, wire
from ..memories import flatten_rom_contents
from .bundles import PolarHandshake, SpectrumPort
from .packer import build_packer

__all__ = ["build_phase_stage"]


def build_phase_stage(blueprint: FrontEnd) -> Structure:
    """Build the structure of the phase stage of `blueprint`."""
    stage = Structure(
        "phases",
        "Computes each bin's angles and magnitudes, and packs the phase differences into slices.",
        {
            "spectrum": In(SpectrumPort(blueprint)),
            "slices": Out(AxiStream(blueprint.source.evidence.bits)),
        },
    )
    stage.add("control", build_controller(blueprint))
    stage.add(
        "cordics",
        [build_cordic(blueprint)] * blueprint.channel_count,
        stored=Each("spectrum_data"),
        angle=Each("angles"),
        above_threshold=Each("active_channels"),
    )
    stage.add("packer", build_packer(blueprint))
    return stage


def build_controller(blueprint: FrontEnd) -> Leaf:
    """Build the controller that all the CORDICs of `blueprint` share."""
    iteration_count, final_bin = len(blueprint.arctangents), blueprint.bin_count - 1
    arctangents = flatten_rom_contents(np.asarray(blueprint.arctangents))

    @leaf()
    def phase_control(
        clk: Wire = In(),
        rst: Wire = In(),
        spectrum: Bundle = In(SpectrumPort(blueprint).omit("data")),
        load: Wire = Out(),
        flip: Wire = Out(),
        rotate: Wire = Out(),
        shift: Wire = Out(get_index_width(iteration_count)),
        arctangent: Wire = Out(blueprint.angle_bits),
        polar: Bundle = Out(PolarHandshake()),
    ) -> Processes:
        """Step the CORDICs through each bin of `spectrum`, and signal each result on `polar`.

        `polar_valid` stays high until the packer has read the result.

        Ports:
            load, flip: A bin's first and second cycle.
            rotate, shift, arctangent: One CORDIC iteration per following cycle, with its constants.
        """

        @always_comb
        def start_bin() -> None:
            load.next = spectrum.full and not (flip or rotate or polar.valid)
            arctangent.next = arctangents[int(shift)]
            polar.frame_end.next = spectrum.bin == 0

        @always_comb
        def detect_frame_end() -> None:
            spectrum.read.next = load and spectrum.bin == final_bin

        @always(clk.posedge)
        def advance_iteration() -> None:
            if rst:
                spectrum.bin.next = 0
                shift.next = 0
                flip.next = False
                rotate.next = False
                polar.valid.next = False
                polar.last.next = False
            else:
                flip.next = load
                if load:
                    polar.last.next = spectrum.last
                    if spectrum.read:
                        spectrum.bin.next = 0
                    else:
                        spectrum.bin.next = spectrum.bin + 1
                if flip:
                    rotate.next = True
                if rotate:
                    if shift == iteration_count - 1:
                        shift.next = 0
                        rotate.next = False
                        polar.valid.next = True
                    else:
                        shift.next = shift + 1
                if polar.read:
                    polar.valid.next = False

        return start_bin, detect_frame_end, advance_iteration

    return phase_control


def build_cordic(blueprint: FrontEnd) -> Leaf:
    """Build the iterative vectoring-mode CORDIC of one channel of `blueprint`."""
    sum_bits, angle_bits, threshold = (
        blueprint.sum_bits,
        blueprint.angle_bits,
        blueprint.min_magnitude,
    )
    limit, half_turn, sign_bit = 1 << (sum_bits - 1), 1 << (angle_bits - 1), sum_bits - 1

    @leaf("x", "y", "angle")
    def cordic(
        clk: Wire = In(),
        rst: Wire = In(),
        load: Wire = In(),
        flip: Wire = In(),
        rotate: Wire = In(),
        shift: Wire = In(get_index_width(len(blueprint.arctangents))),
        arctangent: Wire = In(angle_bits),
        stored: Wire = In(2 * sum_bits),
        angle: Wire = Out(angle_bits),
        above_threshold: Wire = Out(),
    ) -> Processes:
        """Compute the `angle` of the vector `stored` by rotating the vector onto the x axis.

        The rotations use only shifts and additions. The final x is 1.647 times the magnitude.

        Ports:
            load, stored: Load a complex sum.
            flip: Move the vector into the right half-plane.
            rotate, shift, arctangent: Perform one iteration.
            angle: The sum of the rotations, as a fraction of a turn.
            above_threshold: x is at least the bypass threshold.
        """
        x, y = wire(sum_bits), wire(sum_bits)

        @always(clk.posedge)
        def rotate_vector() -> None:
            old_x = intbv(0, min=-limit, max=limit)
            old_y = intbv(0, min=-limit, max=limit)
            new_x = intbv(0, min=-limit, max=limit)
            new_y = intbv(0, min=-limit, max=limit)
            new_angle = modbv(0)[angle_bits:]
            old_x[:] = x.signed()
            old_y[:] = y.signed()
            if flip:
                new_x[:] = -old_x
                new_y[:] = -old_y
                new_angle[:] = half_turn
            elif not rotate:
                new_x[:] = stored[sum_bits:].signed()
                new_y[:] = stored[2 * sum_bits : sum_bits].signed()
                new_angle[:] = 0
            elif y[sign_bit]:
                new_x[:] = old_x - (old_y >> shift)
                new_y[:] = old_y + (old_x >> shift)
                new_angle[:] = angle - arctangent
            else:
                new_x[:] = old_x + (old_y >> shift)
                new_y[:] = old_y - (old_x >> shift)
                new_angle[:] = angle + arctangent
            if rst:
                x.next = 0
                y.next = 0
                angle.next = 0
            elif load or rotate or (flip and x[sign_bit]):
                x.next = new_x[sum_bits:]
                y.next = new_y[sum_bits:]
                angle.next = new_angle

        @always_comb
        def compare_threshold() -> None:
            above_threshold.next = x >= threshold

        return rotate_vector, compare_threshold

    return cordic
