"""Dynamic energy and leakage of a simulated netlist, from the tables of its library.

The conventions are described in docs/internals/gate-level.md.
"""

from collections.abc import Mapping
from enum import IntEnum
from itertools import product

import numpy as np
from scipy.sparse import coo_array

from ..support.arrays import Floats, Ints
from .cell_selection import BUFFER_FANOUT, INVERTER, Gate, Role
from .kernels import CAUSED, COUNTER_COUNT, DATA_WHILE_HIGH, FALLS, ONES, RAM_READS, RISES, TOGGLES
from .layout import compute_sink_pulse_pj
from .liberty import Pin
from .liberty.cells import FALL, RISE
from .liberty.logic import enumerate_states
from .netlist import Netlist
from .simulation import Activity
from .timing import Timing

__all__ = ["DynamicEnergyModel", "EnergyComponent", "compute_leakage_nw"]


class EnergyComponent(IntEnum):
    """The components into which dynamic energy is divided."""

    CLOCK = 0
    INTERNAL = 1
    SWITCHING = 2


class DynamicEnergyModel:
    """The dynamic energy of `netlist`, as a sparse linear map from the simulator's event counts."""

    def __init__(self, netlist: Netlist, timing: Timing) -> None:
        self.netlist, self.slews = netlist, timing.slews.mean(axis=0)
        self._volts_squared = netlist.cell_selection.library.volts**2
        self._entries: list[tuple[Floats, Ints, Ints]] = []

        signals = np.flatnonzero(~netlist.is_clock)
        half_cv2 = netlist.loads[signals] * self._volts_squared / 2
        self._add_coefficients(EnergyComponent.SWITCHING, signals, TOGGLES, signals, half_cv2)
        handlers = {
            Role.LOGIC: self._add_logic_energy,
            Role.FLIP_FLOP: self._add_flip_flop_energy,
            Role.LATCH: self._add_gating_energy,
            Role.CLOCK: self._add_gating_energy,
        }
        for gate, nets in netlist.group_by_gate():
            if gate.role in handlers and not netlist.is_clock_buffer[nets[0]]:
                handlers[gate.role](gate, nets)
        self._sink_pulse_pj = compute_sink_pulse_pj(netlist)
        sinks = np.flatnonzero(self._sink_pulse_pj)
        self._add_coefficients(
            EnergyComponent.CLOCK, sinks, ONES, netlist.inputs[sinks, 0], self._sink_pulse_pj[sinks]
        )
        self._idle_pj = np.zeros((len(EnergyComponent), len(netlist.instances)))
        for rom_instance in netlist.roms:
            rom, enable = rom_instance.rom, np.array([rom_instance.enable])
            self._idle_pj[EnergyComponent.INTERNAL, netlist.owners[rom_instance.enable]] += (
                rom.idle_pj
            )
            self._add_coefficients(
                EnergyComponent.INTERNAL, enable, ONES, enable, rom.read_pj - rom.idle_pj
            )
        for instance in netlist.rams:
            tiling, write = instance.ram.tiling, np.array([instance.write_net])
            self._idle_pj[EnergyComponent.INTERNAL, netlist.owners[instance.write_net]] += (
                tiling.idle_pj
            )
            self._add_coefficients(
                EnergyComponent.INTERNAL, write, RAM_READS, write, tiling.read_pj - tiling.idle_pj
            )
            self._add_coefficients(
                EnergyComponent.INTERNAL, write, ONES, write, tiling.write_pj - tiling.idle_pj
            )

        coefficients, rows, columns = map(np.concatenate, zip(*self._entries, strict=True))
        shape = self._idle_pj.size, COUNTER_COUNT * len(netlist)
        self._matrix = coo_array((coefficients, (rows, columns)), shape=shape).tocsr()

    def compute_energy_pj(self, activity: Activity) -> Floats:
        """Return the energy of `activity` in pJ, with shape (energy components, instances)."""
        event_pj = (self._matrix @ activity.counts.ravel()).reshape(self._idle_pj.shape)
        return np.asarray(event_pj + activity.cycle_count * self._idle_pj)

    def compute_wire_energy_pj(self, activity: Activity) -> Floats:
        """Return the part of each instance's `SWITCHING` energy that charges wires, in pJ."""
        half_cv2 = self.netlist.wire_capacitances * ~self.netlist.is_clock * self._volts_squared / 2
        return self.netlist.sum_by_instance(half_cv2 * activity.counts[TOGGLES])

    def compute_clock_tree_energy_pj(self, activity: Activity) -> Floats:
        """Return the part of each instance's `CLOCK` energy in clock buffers and wires, in pJ."""
        pulses = activity.counts[ONES, self.netlist.inputs[:, 0]]
        return self.netlist.sum_by_instance(self._sink_pulse_pj * pulses)

    @property
    def coefficients_pj(self) -> Floats:
        """The total energy per count, with the shape of `Activity.counts`."""
        return np.asarray(self._matrix.sum(axis=0)).reshape(COUNTER_COUNT, -1)

    def _add_coefficients(
        self,
        component: EnergyComponent,
        gates: Ints,
        row: int,
        nets: Ints,
        energy_pj: Floats | float,
    ) -> None:
        """Add `energy_pj` per count of row `row` on each of `nets` to the owners of `gates`."""
        if np.any(energy_pj):
            matrix_rows = component * len(self.netlist.instances) + self.netlist.owners[gates]
            columns = row * len(self.netlist) + nets
            self._entries.append((np.broadcast_to(energy_pj, gates.shape), matrix_rows, columns))

    def _add_logic_energy(self, gate: Gate, nets: Ints) -> None:
        """Add the internal energy of the logic gates that drive `nets`.

        An input toggle costs the output pin's energy if it toggles the output, and otherwise the
        input pin's energy.
        """
        output = gate.cell.pins[gate.output]
        for index, name in enumerate(gate.inputs):
            input_nets = self.netlist.inputs[nets, index]
            passive = _compute_toggle_energy(gate.cell.pins[name], self.slews[input_nets])
            active = _compute_toggle_energy(
                output, self.slews[input_nets], self.netlist.loads[nets], name
            )
            self._add_coefficients(EnergyComponent.INTERNAL, nets, TOGGLES, input_nets, passive)
            self._add_coefficients(
                EnergyComponent.INTERNAL, nets, CAUSED + index, nets, active - passive
            )

    def _add_flip_flop_energy(self, gate: Gate, nets: Ints) -> None:
        """Add the energy of the flip-flops that drive `nets`.

        The `CLOCK` component is the energy of a clock edge that leaves the state unchanged. The
        remainder is `INTERNAL`.
        """
        self._add_clock_load_energy(gate, nets)
        self._add_state_change_energy(gate, nets)
        clock, data, *resets = (gate.cell.pins[name] for name in gate.inputs)

        def compute_edge_pj(edge: int, level: bool, output: bool) -> float:
            known_levels = gate.compute_levels([edge == RISE, level, *[True] * len(resets)], output)
            del known_levels[clock.name]
            return float(
                clock.compute_energy(
                    edge, self.netlist.cell_selection.slew, known_levels=known_levels
                )[0]
            )

        for (edge, row), level, output in product(
            ((RISE, RISES), (FALL, FALLS)), (False, True), (False, True)
        ):
            hold_pj = compute_edge_pj(edge, output ^ (gate.truth_table == INVERTER), output)
            counter = row + level + 2 * output
            self._add_coefficients(EnergyComponent.CLOCK, nets, counter, nets, hold_pj)
            self._add_coefficients(
                EnergyComponent.INTERNAL,
                nets,
                counter,
                nets,
                compute_edge_pj(edge, level, output) - hold_pj,
            )

        # At zero delay, data changes just after the rising edge: the clock is high unless gated.
        input_nets = self.netlist.inputs[nets, 1]
        low, high = (
            _compute_toggle_energy(
                data, self.slews[input_nets], known_levels={**gate.ties, clock.name: level}
            )
            for level in (False, True)
        )
        self._add_coefficients(EnergyComponent.INTERNAL, nets, TOGGLES, input_nets, low)
        self._add_coefficients(EnergyComponent.INTERNAL, nets, DATA_WHILE_HIGH, nets, high - low)

    def _add_gating_energy(self, gate: Gate, nets: Ints) -> None:
        """Add the energy of the clock gates or latches that drive `nets`."""
        self._add_clock_load_energy(gate, nets)
        pins, selection, clock = gate.cell.pins, self.netlist.cell_selection, gate.inputs[0]
        pulse = 2 * _compute_toggle_energy(pins[clock], selection.slew, known_levels=gate.ties)
        self._add_coefficients(
            EnergyComponent.CLOCK, nets, ONES, self.netlist.inputs[nets, 0], pulse
        )
        for name in gate.inputs[1:]:
            input_nets = self.netlist.inputs[nets, 1]
            toggle = _compute_toggle_energy(
                pins[name], self.slews[input_nets], known_levels={**gate.ties, clock: True}
            )
            self._add_coefficients(EnergyComponent.INTERNAL, nets, TOGGLES, input_nets, toggle)
        if gate.role == Role.LATCH:
            self._add_state_change_energy(gate, nets)
        else:
            loads = self.netlist.loads[nets]
            if not self.netlist.layout:  # a clock tree would drive any load above one cell's limit
                loads = np.minimum(loads, BUFFER_FANOUT * selection.unit_load)
            pulse = 2 * _compute_toggle_energy(
                pins[gate.output], selection.slew, loads, clock, gate.ties
            )
            self._add_coefficients(EnergyComponent.CLOCK, nets, ONES, nets, pulse)

    def _add_clock_load_energy(self, gate: Gate, nets: Ints) -> None:
        """Add the energy that charges the clock pins of the gates that drive `nets`."""
        cv2 = gate.cell.pins[gate.inputs[0]].capacitance * self._volts_squared
        self._add_coefficients(EnergyComponent.CLOCK, nets, ONES, self.netlist.inputs[nets, 0], cv2)

    def _add_state_change_energy(self, gate: Gate, nets: Ints) -> None:
        """Add the energy of a state change, which toggles every output, even an unconnected one."""
        for name in gate.cell.list_pins("output"):
            loads = self.netlist.loads[nets] * (name == gate.output)
            pin, slew = gate.cell.pins[name], self.netlist.cell_selection.slew
            toggle = _compute_toggle_energy(pin, slew, loads, gate.inputs[0], gate.ties)
            self._add_coefficients(EnergyComponent.INTERNAL, nets, TOGGLES, nets, toggle)


def _compute_toggle_energy(
    pin: Pin,
    slew: Floats | float,
    load: Floats | float = 0.0,
    related: str | None = None,
    known_levels: Mapping[str, bool] = {},
) -> Floats:
    """Return the internal energy of one toggle of `pin`, in pJ: the mean of a rise and a fall."""
    rise, fall = (
        pin.compute_energy(e, slew, load, related=related, known_levels=known_levels)
        for e in (RISE, FALL)
    )
    return (rise + fall) / 2


def compute_leakage_nw(activity: Activity) -> Floats:
    """Return the leakage of the gate that drives each net, in nW.

    The states of a cell are weighted by the duty cycles in `activity`, treating its pins as
    independent.
    """
    netlist, duty_cycles = activity.netlist, activity.duty_cycles
    leakage = np.zeros(len(netlist))
    for gate, nets in netlist.group_by_gate():
        if gate.role in (Role.LOGIC, Role.CLOCK, Role.FLIP_FLOP, Role.LATCH):
            pin_names = [*gate.inputs, *[gate.output] * bool(gate.cell.storage)]
            states = enumerate_states(pin_names)
            output = states.get(gate.output, np.array(gate.truth_table))
            levels = gate.compute_levels([states[name] for name in gate.inputs], output)

            pin_nets = np.column_stack([netlist.inputs[nets, : len(gate.inputs)], nets])
            probabilities = np.ones((len(nets), len(output)))
            for index, column in enumerate(states.values()):
                high = duty_cycles[pin_nets[:, index], np.newaxis]
                probabilities *= np.where(column, high, 1 - high)
            leakage[nets] = probabilities @ gate.cell.compute_leakage(levels)
    for rom_instance in netlist.roms:
        leakage[rom_instance.enable] = (
            rom_instance.rom.macro_count * rom_instance.rom.sram.cell.leakage_nw
        )
    for instance in netlist.rams:
        leakage[instance.write_net] = instance.ram.tiling.leakage_nw
    return leakage
