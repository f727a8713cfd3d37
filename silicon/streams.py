"""Stimulus and monitoring for a netlist with one AXI4-Stream input and one AXI4-Stream output."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..support.arrays import Bools
from .netlist import Netlist
from .simulation import Stimulus

__all__ = ["StreamMonitor", "create_stream_stimulus"]


def create_stream_stimulus(
    input_stream: str, output_stream: str, data: Sequence[int], last: Sequence[bool]
) -> Stimulus:
    """Return one cycle of `rst`, followed by the input beats without gaps or output backpressure.

    Args:
        input_stream: The prefix of the input stream's ports, as in `<prefix>_tdata`.
        output_stream: The prefix of the output stream's ports.
        data: The `tdata` value of each input beat.
        last: The `tlast` value of each input beat.
    """
    running, valid = [0, *[1] * (len(data) + 1)], [0, *[1] * len(data), 0]
    values = {
        "rst": [1 - level for level in running],
        f"{input_stream}_tdata": [0, *data, data[-1]],
        f"{input_stream}_tlast": [0, *last, last[-1]],
        f"{input_stream}_tvalid": valid,
        f"{output_stream}_tready": running,
    }
    return Stimulus(values, waits=list(map(bool, valid)), ready=f"{input_stream}_tready")


class StreamMonitor:
    """A recorder of the transfers on the ports with prefixes `input_stream` and `output_stream`.

    The output's `tready` must stay high. Cycle 0 is the first after the reset cycle.

    Attributes:
        nets: The nets of `netlist` whose levels `record_transfers` needs.
        input_starts: The cycle of the first beat of each input packet.
        output_ends: The cycle of the last beat of each output packet.
        output_data: The `tdata` value of each output beat.
    """

    def __init__(self, netlist: Netlist, input_stream: str, output_stream: str) -> None:
        ports = {**netlist.input_ports, **netlist.output_ports}
        names = [f"{input_stream}_{signal}" for signal in ("tvalid", "tready", "tlast")]
        names += [f"{output_stream}_{signal}" for signal in ("tvalid", "tlast", "tdata")]
        self.nets = np.concatenate([ports[name] for name in names])
        self.input_starts: list[int] = []
        self.output_ends: list[int] = []
        self.output_data: list[int] = []
        self._cycle, self._is_in_packet = -1, False

    def record_transfers(self, chunks: Iterable[Bools]) -> None:
        """Record the transfers in `chunks`, which have a row per cycle and a column per net."""
        for levels in chunks:
            input_valid, input_ready, input_last, output_valid, output_last = levels.T[:5]
            for row in np.flatnonzero(input_valid & input_ready).tolist():
                if not self._is_in_packet:
                    self.input_starts.append(self._cycle + row)
                self._is_in_packet = not input_last[row]
            data_bits = levels[output_valid, 5:]
            self.output_data += (data_bits @ (1 << np.arange(data_bits.shape[1]))).tolist()
            self.output_ends += (self._cycle + np.flatnonzero(output_valid & output_last)).tolist()
            self._cycle += len(levels)
