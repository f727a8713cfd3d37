"""The sample FIFO in front of the Fourier stage."""

from myhdl import always, always_comb, concat

from ....algorithms.blueprints.front_end.system import FrontEnd
from ....algorithms.ports import get_index_width
from ...bundles import AxiStream
from ...circuit import Bundle, In, Leaf, Out, Processes, Structure, Wire, leaf, wire
from ..memories import build_async_ram
from .bundles import SampleStream

__all__ = ["build_sample_buffer"]


def build_sample_buffer(blueprint: FrontEnd) -> Structure:
    """Build the sample FIFO, whose depth is `blueprint.buffer_depth` samples."""
    fifo = Structure(
        "sample_buffer",
        "A FIFO of samples, each with its `tlast`. A sample is readable one cycle after its write.",
        {
            "evidence": In(AxiStream(blueprint.evidence.bits)),
            "samples": Out(SampleStream(blueprint)),
        },
    )
    fifo.add("control", build_controller(blueprint))
    fifo.add(
        "memory",
        build_async_ram(
            "sample_ram",
            blueprint.buffer_depth,
            blueprint.channel_count * blueprint.sample_bits + 1,
        ),
    )
    return fifo


def build_controller(blueprint: FrontEnd) -> Leaf:
    """Build the pointer and flag logic of the sample FIFO of `blueprint`."""
    data_bits, depth = blueprint.channel_count * blueprint.sample_bits, blueprint.buffer_depth
    address_bits = get_index_width(depth)

    @leaf()
    def buffer_control(
        clk: Wire = In(),
        rst: Wire = In(),
        evidence: Bundle = In(AxiStream(blueprint.evidence.bits)),
        write: Wire = Out(),
        write_address: Wire = Out(address_bits),
        write_data: Wire = Out(data_bits + 1),
        address: Wire = Out(address_bits),
        data: Wire = In(data_bits + 1),
        samples: Bundle = Out(SampleStream(blueprint)),
    ) -> Processes:
        """Write the beats of `evidence` to the FIFO's RAM, and read them out on `samples`.

        When the pointers are equal, the FIFO is full if the last operation was a write, and
        otherwise empty.

        Ports:
            write, write_address, write_data: The RAM's write port.
            address, data: The RAM's read port.
        """
        wrote_last = wire()

        @always_comb
        def drive_outputs() -> None:
            evidence.tready.next = not rst and not (wrote_last and write_address == address)
            samples.valid.next = wrote_last or write_address != address
            write_data.next = concat(evidence.tlast, evidence.tdata[data_bits:])
            samples.data.next = data[data_bits:]
            samples.last.next = data[data_bits]

        @always_comb
        def drive_write() -> None:
            write.next = evidence.tvalid and evidence.tready

        @always(clk.posedge)
        def advance_pointers() -> None:
            if rst:
                write_address.next = 0
                address.next = 0
                wrote_last.next = False
            else:
                if write != samples.read:
                    wrote_last.next = write
                if write:
                    if write_address == depth - 1:
                        write_address.next = 0
                    else:
                        write_address.next = write_address + 1
                if samples.read:
                    if address == depth - 1:
                        address.next = 0
                    else:
                        address.next = address + 1

        return drive_outputs, drive_write, advance_pointers

    return buffer_control
