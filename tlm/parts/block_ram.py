"""Activity meters for banks of synchronous RAMs and for delay lines built from them."""

from ...support.arrays import Ints
from ...support.mapping_rules import RamPorts, RamShape
from ..energy import kinds
from ..energy.module_kind import ModuleKind
from ..module import Module

__all__ = ["BlockRam", "DelayLines"]


class BlockRam:
    """Meter for `copy_count` RAMs that share their read and write enables."""

    def __init__(
        self,
        owner: Module,
        name: str,
        kind: ModuleKind,
        *,
        depth: int,
        bit_width: int,
        copy_count: int,
    ) -> None:
        self.depth, self.bit_width, self.copy_count = depth, bit_width, copy_count
        self.meter = owner.metered(
            kind,
            child=name,
            registers=[(bit_width, (depth + 1) * copy_count)],
            ram=(RamShape(depth, bit_width, RamPorts.SYNCHRONOUS_READ), copy_count),
        )

    def count_activity(
        self, result: Ints, *, reads: Ints, writes: Ints, data: Ints, addresses: Ints, bus: Ints
    ) -> None:
        """Add a batch's RAM `reads`, `writes` and toggle counts to the meter.

        Args:
            result: The index of the result that each transaction is charged to.
            reads: Read accesses per RAM.
            writes: Write accesses per RAM.
            data: Read data toggles, summed over all RAMs.
            addresses: Read address toggles, summed over all RAMs.
            bus: Write data toggles, summed over all RAMs.
        """
        self.meter.count(
            result,
            data=data,
            word_lines=reads * self.copy_count * self.bit_width,
            address_loads=addresses * self.depth,
            bus_loads=bus * self.depth,
            decodes=writes * self.copy_count * self.depth,
            bit_writes=(reads + writes) * self.copy_count * self.bit_width,
            ram_reads=reads * self.copy_count,
            ram_writes=writes * self.copy_count,
        )


class DelayLines:
    """Meters for ring buffers: the RAMs, and the pointers that address a word by its delay."""

    def __init__(
        self, owner: Module, kind: ModuleKind, *, delay_bits: int, bit_width: int, copy_count: int
    ) -> None:
        self.delay_bits, self.copy_count = delay_bits, copy_count
        self.pointers = owner.metered(
            kinds.BUILTIN_KINDS[f"{kind.name}_pointer"],
            child="pointers",
            registers=[(delay_bits + 1, copy_count)],
        )
        self.rams = BlockRam(
            owner,
            "delay_lines",
            kind,
            depth=1 << delay_bits,
            bit_width=bit_width,
            copy_count=copy_count,
        )

    def count_activity(
        self, result: Ints, *, reads: Ints, writes: Ints, data: Ints, delays: Ints, bus: Ints
    ) -> None:
        """Add a batch's `reads`, `writes` and toggle counts to the pointer and RAM meters.

        `delays` holds the toggles of the requested delays. The other parameters are those of
        `BlockRam.count_activity`.
        """
        pointer_steps = writes * self.copy_count
        self.pointers.count(
            result,
            delays=delays,
            steps=pointer_steps,
            bit_writes=pointer_steps * (self.delay_bits + 1),
        )
        self.rams.count_activity(
            result,
            reads=reads,
            writes=writes,
            data=data,
            addresses=delays + 2 * pointer_steps,
            bus=bus,
        )
