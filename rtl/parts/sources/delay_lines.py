"""Delay lines, each a ring buffer in a block RAM."""

from myhdl import always, always_comb, modbv

from ...circuit import Connection, Each, In, Leaf, Out, Processes, Structure, Wire, leaf, wire
from ..memories import build_block_ram

__all__ = ["add_delay_lines"]


def add_delay_lines(
    owner: Structure,
    copy_count: int,
    delay_bits: int,
    sample_bits: int,
    *,
    write: str,
    sample: Connection,
    read: str,
    delay: Connection,
    delayed: Connection,
) -> None:
    """Add the banks `pointers` and `delay_lines` to `owner`.

    Args:
        owner: The structure to add the banks to.
        copy_count: The number of delay lines.
        delay_bits: The width of a delay; each line has 2^`delay_bits` words.
        sample_bits: The width of a sample.
        write: The net that appends `sample`.
        sample: The sample to append.
        read: The net that enables a read.
        delay: The number of writes before the latest at which to read.
        delayed: The sample read, from the cycle after `read`.
    """
    shared_nets: dict[str, Connection] = {
        "write": write,
        "write_address": Each("ring_write_addresses"),
        "address": Each("ring_read_addresses"),
        "blank": Each("ring_blanks"),
    }
    owner.add("pointers", [build_ring_pointer(delay_bits)] * copy_count, delay=delay, **shared_nets)
    rams = [build_block_ram("delay_ram", 1 << delay_bits, sample_bits)] * copy_count
    owner.add("delay_lines", rams, write_data=sample, read=read, data=delayed, **shared_nets)


def build_ring_pointer(address_bits: int) -> Leaf:
    """Build the address logic of a ring buffer of 2^`address_bits` words."""
    final_address = (1 << address_bits) - 1

    @leaf()
    def ring_pointer(
        clk: Wire = In(),
        rst: Wire = In(),
        write: Wire = In(),
        delay: Wire = In(address_bits),
        write_address: Wire = Out(address_bits),
        address: Wire = Out(address_bits),
        blank: Wire = Out(),
    ) -> Processes:
        """Output a ring buffer's `write_address`, and the read `address` for `delay`.

        Ports:
            write, write_address: Advance the write pointer.
            delay, address: The read address, `delay` writes before the latest.
            blank: That word has not been written since reset.
        """
        wrapped = wire()

        @always_comb
        def compute_read_address() -> None:
            read_address = modbv(0)[address_bits:]
            read_address[:] = write_address + ~delay  # write_address - delay - 1
            address.next = read_address
            blank.next = delay >= write_address and not wrapped

        @always(clk.posedge)
        def advance_pointer() -> None:
            if rst:
                write_address.next = 0
                wrapped.next = False
            elif write:
                if write_address == final_address:
                    write_address.next = 0
                    wrapped.next = True
                else:
                    write_address.next = write_address + 1

        return compute_read_address, advance_pointer

    return ring_pointer
