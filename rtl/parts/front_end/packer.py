"""The packer: slices of phase differences from a bin's angles, with bypass (thesis 6.7.5)."""

from myhdl import always, always_comb, concat, intbv, modbv

from ....algorithms.blueprints.front_end.system import FrontEnd
from ....algorithms.ports import get_index_width
from ...bundles import AxiStream
from ...circuit import Bundle, In, Leaf, Out, Processes, Wire, leaf, wire
from ..memories import flatten_rom_contents
from .bundles import PolarHandshake

__all__ = ["build_packer"]


def build_packer(blueprint: FrontEnd) -> Leaf:
    """Build the block that packs phase differences into evidence beats for `blueprint`."""
    source, channel_count, angle_bits = (
        blueprint.source,
        blueprint.channel_count,
        blueprint.angle_bits,
    )
    column_count, reading_bits, final_pair = (
        source.column_count,
        source.reading_bits,
        len(blueprint.pairs) - 1,
    )
    first_channels, second_channels = map(flatten_rom_contents, blueprint.pairs.T)
    guard_bits = angle_bits - reading_bits
    rounding, page_bits = 1 << (guard_bits - 1), get_index_width(source.page_count)

    @leaf("beat")
    def packer(
        clk: Wire = In(),
        rst: Wire = In(),
        angles: Wire = In(channel_count * angle_bits),
        active_channels: Wire = In(channel_count),
        polar: Bundle = In(PolarHandshake()),
        slices: Bundle = Out(AxiStream(source.evidence.bits)),
    ) -> Processes:
        """Write one phase difference of `angles` per cycle into the next beat of `slices`.

        `polar` marks `angles` as valid. The packer stalls while a complete slice is pending.

        Ports:
            angles: Each channel's angle.
            active_channels: Whether each channel's magnitude reaches the threshold. Unless both of
                a pair's do, its column is bypassed and reads 0.
        """
        pair, column = wire(get_index_width(final_pair + 1)), wire(get_index_width(column_count))
        first, second = wire(get_index_width(channel_count)), wire(get_index_width(channel_count))
        reading, bypassed, write, new_frame = wire(reading_bits), wire(), wire(), wire()
        readings, bypass, page = (
            wire(column_count * reading_bits),
            wire(column_count),
            wire(page_bits),
        )
        beat = wire(sum(source.evidence.widths))

        @always_comb
        def select_pair() -> None:
            first.next = first_channels[int(pair)]
            second.next = second_channels[int(pair)]
            write.next = polar.valid and not slices.tvalid
            polar.read.next = polar.valid and not slices.tvalid and pair == final_pair
            beat.next = concat(page, bypass, readings)

        @always_comb
        def subtract_angles() -> None:
            first_angle = intbv(0)[angle_bits:]
            second_angle = intbv(0)[angle_bits:]
            difference = modbv(0)[angle_bits:]
            below_threshold = False
            for i in range(channel_count):
                if first == i:
                    first_angle[:] = angles[angle_bits * i + angle_bits : angle_bits * i]
                if second == i:
                    second_angle[:] = angles[angle_bits * i + angle_bits : angle_bits * i]
                if (first == i or second == i) and not active_channels[i]:
                    below_threshold = True
            difference[:] = second_angle + rounding - first_angle
            bypassed.next = below_threshold
            if below_threshold:
                reading.next = 0
            else:
                reading.next = difference[angle_bits:guard_bits]
            slices.tdata.next = beat

        @always(clk.posedge)
        def fill_slice() -> None:
            if rst:
                pair.next = 0
                column.next = 0
                readings.next = 0
                bypass.next = 0
                page.next = 0
                new_frame.next = True
                slices.tvalid.next = False
                slices.tlast.next = False
            elif write:
                for j in range(column_count):
                    if column == 0:
                        bypass.next[j] = True
                    if column == j:
                        readings.next[reading_bits * j + reading_bits : reading_bits * j] = reading
                        bypass.next[j] = bypassed
                if new_frame:
                    page.next = 0
                elif column == 0:
                    page.next = page + 1
                if polar.read:
                    pair.next = 0
                else:
                    pair.next = pair + 1
                new_frame.next = polar.read and polar.frame_end
                slices.tlast.next = polar.read and polar.frame_end and polar.last
                if column == column_count - 1 or (polar.read and polar.frame_end):
                    column.next = 0
                    slices.tvalid.next = True
                else:
                    column.next = column + 1
            elif slices.tready:
                slices.tvalid.next = False

        return select_pair, subtract_angles, fill_slice

    return packer
