"""Partitioning of a blueprint's hardware into separately synthesised and reported blocks."""

import math
from collections.abc import Collection, Iterator
from functools import cache

from ... import tlm
from ...algorithms.blueprints.base import Blueprint
from ...design import Design
from ...rtl.backends.conversion import HdlSources, convert_circuit, get_instance_scopes
from ...rtl.circuit import Circuit, Leaf, Structure
from ...rtl.parts import build_part
from ...silicon.liberty import Library
from ...silicon.limits import validate_flip_flop_count, validate_logic_rom_size
from ...silicon.macro_mapping import map_ram, map_rom
from ...silicon.netlist import Block, Instance, Netlist
from ...silicon.synthesis import synthesise_netlist
from ...support.mapping_rules import tile_ram

__all__ = ["build_meters", "partition_hardware", "synthesise_design"]


def build_meters(blueprint: Blueprint, macros: Library | None = None) -> dict[str, tlm.Meter]:
    """Return the TLM's meters for `blueprint`, by module name.

    Raise `InputError` if there are too many flip-flops, excluding the RAMs that `macros` replace.
    """
    meters: dict[str, tlm.Meter] = tlm.build("machine", tlm.System(), blueprint).meters
    flip_flop_count = sum(
        meter.flip_flops + sum(bits * copies for bits, copies in meter.registers)
        for meter in meters.values()
        if not (macros and meter.ram and tile_ram(meter.ram[0], macros.macros))
    )
    validate_flip_flop_count(flip_flop_count)
    return meters


def synthesise_design(
    design: Design, blueprint: Blueprint, library: Library
) -> tuple[Netlist, list[str]]:
    """Return the netlist of `blueprint` in `library`, and the names of its metered modules."""
    macros = library if design.technology.memory == "sram" else None
    meters = build_meters(blueprint, macros)
    if macros is None:
        validate_logic_rom_size(sum(math.prod(rom) for m in meters.values() for rom in m.roms))
    hdl, instances = partition_hardware(blueprint, meters, macros)
    gating = design.machine.clock_gating
    netlist = synthesise_netlist(hdl.files, hdl.top, instances, library, clock_gating=gating)
    return netlist, list(meters)


def partition_hardware(
    blueprint: Blueprint, modules: Collection[str], macros: Library | None = None
) -> tuple[HdlSources, list[Instance]]:
    """Return the Verilog of `blueprint`, and the instances of `modules` in dataflow order.

    An unlisted module is reported under its nearest listed ancestor, if any, or its own name.
    Each memory that is mapped to the SRAM macros of `macros` is a separate instance.
    """
    top = build_part(blueprint)
    hdl = convert_circuit(top, "bitbayes", "verilog")

    @cache
    def create_block(circuit: Circuit) -> Block:
        parts = circuit.walk() if isinstance(circuit, Structure) else [circuit]
        sources = {name: hdl.files[name] for name in (f"{hdl.entities[p]}.v" for p in parts)}
        if macros is None or isinstance(circuit, Structure):
            return Block(hdl.entities[circuit], sources)
        rom = map_rom(circuit.contents, *circuit.memory, macros) if circuit.memory else None
        ram = map_ram(circuit.ram, macros) if circuit.ram else None
        return Block(hdl.entities[circuit], sources, rom, ram)

    def is_divided(name: str, structure: Structure) -> bool:
        leaves = (create_block(part) for part in structure.walk() if isinstance(part, Leaf))
        has_macros = macros is not None and any(leaf.rom or leaf.ram for leaf in leaves)
        return has_macros or any(module.startswith(f"{name}.") for module in modules)

    def iter_instances(
        structure: Structure, prefix: str, scopes: list[str], owner: str
    ) -> Iterator[Instance]:
        for bank in structure.banks:
            name = prefix + bank.name
            module = name if name in modules else owner
            for index, circuit in enumerate(bank.circuits):
                path = [*scopes, *get_instance_scopes(bank, index, "verilog")]
                if isinstance(circuit, Structure) and is_divided(name, circuit):
                    yield from iter_instances(circuit, f"{name}.", path, module)
                else:
                    yield Instance(".".join(path), create_block(circuit), module or name)

    return hdl, list(iter_instances(top, "", [], ""))
