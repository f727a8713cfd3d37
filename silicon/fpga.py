"""FPGA resource counts, from the Yosys synthesis flow of each FPGA family."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .netlist import Instance
from .yosys import Json, run_yosys

__all__ = ["FAMILIES", "Family", "Resources", "count_resources"]


class Family(NamedTuple):
    """An FPGA family. Each mapping gives the resource usage per cell, by cell name pattern."""

    title: str
    command: str
    luts: Mapping[str, int]  # as logic or arithmetic
    flip_flops: Mapping[str, int]
    lut_ram_bits: Mapping[str, int]
    block_ram_bits: Mapping[str, int]
    multipliers: Mapping[str, int]


FAMILIES = {
    "cyclonev": Family(
        "Intel Cyclone V",
        "synth_intel_alm -family cyclonev -noiopad -noclkbuf",
        luts={r"MISTRAL_(ALUT\w+|NOT)": 1},
        flip_flops={"MISTRAL_FF": 1},
        lut_ram_bits={"MISTRAL_MLAB": 32},
        block_ram_bits={"MISTRAL_M10K": 10_240},
        multipliers={r"MISTRAL_MUL\w+": 1},
    ),
    "xc7": Family(
        "Xilinx 7 series",
        "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf",
        luts={r"LUT\d|INV|SRL\w+": 1},
        flip_flops={r"FD\w+": 1},
        lut_ram_bits={"RAM(32|64)M|RAM256X1S": 256, "RAM128X1[SD]": 128, "RAM(32|64)X1[SD]": 64},
        block_ram_bits={"RAMB18E1": 18_432, "RAMB36E1": 36_864},
        multipliers={"DSP48E1": 1},
    ),
    "ecp5": Family(
        "Lattice ECP5",
        "synth_ecp5",
        luts={"LUT4": 1, "CCU2C": 2},
        flip_flops={"TRELLIS_FF": 1},
        lut_ram_bits={"TRELLIS_DPR16X4": 64},
        block_ram_bits={"DP16KD|PDPW16KD": 18_432},
        multipliers={"MULT18X18D": 1},
    ),
}


@dataclass(frozen=True)
class Resources:
    """The FPGA resources that a module uses."""

    luts: int
    flip_flops: int
    lut_ram_bits: int
    block_ram_bits: int  # the total capacity of the allocated blocks
    multipliers: int
    cells: dict[str, int]  # instance counts by the family's cell names

    @classmethod
    def from_cells(cls, cells: Mapping[str, int], family: Family) -> Resources:
        """Return the resources of `cells`, which maps cell names of `family` to instance counts."""

        def sum_usage(table: Mapping[str, int]) -> int:
            return sum(
                count * amount
                for cell, count in cells.items()
                for pattern, amount in table.items()
                if re.fullmatch(pattern, cell)
            )

        return cls(
            luts=sum_usage(family.luts),
            flip_flops=sum_usage(family.flip_flops),
            lut_ram_bits=sum_usage(family.lut_ram_bits),
            block_ram_bits=sum_usage(family.block_ram_bits),
            multipliers=sum_usage(family.multipliers),
            cells=dict(sorted(cells.items())),
        )


def count_resources(
    sources: Mapping[str, str], top: str, instances: Sequence[Instance], family: Family
) -> dict[str, Resources]:
    """Synthesise a design for an FPGA family, and return the resources of each reported module.

    Each block is mapped separately, so no logic is shared or optimised between blocks.

    Args:
        sources: Verilog text by file name.
        top: The name of the top-level Verilog module.
        instances: The block instances, which together contain all the logic of `top`.
        family: An entry of `FAMILIES`.
    """
    blocks = list(dict.fromkeys(instance.block.module for instance in instances))
    script = [
        f"read_verilog {' '.join(sources)}",
        f"hierarchy -check -top {top}",
        f"setattr -mod -set keep_hierarchy 1 {' '.join(blocks)}",
        f"{family.command} -top {top}",
    ]

    def count_block_cells(modules: Json) -> Json:
        def count_cells(name: str) -> Counter[str]:
            counts = Counter(cell["type"] for cell in modules[name]["cells"].values())
            del counts["$scopeinfo"]
            for inner in counts.keys() & blocks:  # a submodule that is also a block
                copies = counts.pop(inner)
                counts.update({cell: copies * count for cell, count in count_cells(inner).items()})
            return counts

        return {name: count_cells(name) for name in blocks if name in modules}

    block_cells = run_yosys(sources, script, count_block_cells)
    cells: dict[str, Counter[str]] = {}
    for instance in instances:
        cells.setdefault(instance.module, Counter()).update(
            block_cells.get(instance.block.module, {})
        )
    return {
        module: Resources.from_cells(module_cells, family) for module, module_cells in cells.items()
    }
