"""A sink that sends the two lines with the highest counts."""

import numpy as np
from myhdl import always, always_comb

from bitbayes import rtl, tlm
from bitbayes.algorithms import blueprints, reference


class TopTwo(blueprints.SequentialSink):
    """Beat 0 is the winner and beat 1 the runner-up. The lower line wins a tie."""

    beat_count = 2

    @property
    def fields(self):
        return (
            blueprints.Field("line", self.line_bits, "beat 0: the winner; beat 1: the runner-up"),
            blueprints.Field("weight", self.count_bits, "that line's count"),
        )

    def decode_fields(self, fields):
        lines, weights = fields["line"], fields["weight"]  # each by (result, beat)
        margin = 1 - weights[:, 1] / np.maximum(weights[:, 0], 1)
        extras = {"runner_up": lines[:, 1], "margin": margin}
        return blueprints.Answers(winners=lines[:, 0], extras=extras)


@reference.register_part(TopTwo)
class TopTwoReference(reference.SequentialSink):
    def compute_fields(self, counts):
        self.record_probe("best_count", np.maximum.accumulate(counts), self.blueprint.count_bits)
        lines = sorted(range(len(counts)), key=lambda line: -counts[line])[:2]
        return {"line": lines, "weight": counts[lines]}


@tlm.register_part(TopTwo)
class TopTwoTlm(tlm.SequentialSink):
    def create_meter(self, datapath):
        self.entry_bits = self.blueprint.line_bits + self.blueprint.count_bits
        return datapath.metered("top_two", probes=["best_count"], registers=[(self.entry_bits, 2)])

    def compute_batch(self, counts):
        maxima = np.maximum.accumulate(counts, axis=1)
        self.record_probe("best_count", maxima)
        # A new maximum loads both entries. This estimate leaves out loads of the second alone.
        load_count = 1 + np.count_nonzero(np.diff(maxima), axis=1)
        self.count_events(bit_writes=2 * self.entry_bits * load_count)

        lines = np.argsort(-counts, axis=1, kind="stable").take([0, 1], axis=1, mode="clip")
        return {"line": lines, "weight": np.take_along_axis(counts, lines, axis=1)}


@rtl.register_part(TopTwo)
def build_top_two(blueprint):
    """Build the RTL datapath of the sink `blueprint`."""
    line_bits, count_bits = blueprint.line_bits, blueprint.count_bits

    @rtl.leaf("best_count")
    def top_two(
        clk=rtl.In(),
        rst=rtl.In(),
        count=rtl.In(count_bits),
        count_enable=rtl.In(),
        index=rtl.In(blueprint.index_bits),
        line=rtl.Out(line_bits),
        weight=rtl.Out(count_bits),
    ):
        """Keep the two highest counts in order, and output the one that `index` selects."""
        best_line, best_count = rtl.wire(line_bits), rtl.wire(count_bits)
        second_line, second_count = rtl.wire(line_bits), rtl.wire(count_bits)

        @always(clk.posedge)
        def insert_count():
            if rst:
                best_line.next = 0
                best_count.next = 0
                second_line.next = 0
                second_count.next = 0
            elif count_enable and index == 0:
                best_line.next = 0
                best_count.next = count
                second_line.next = 0
                second_count.next = count
            elif count_enable and count > best_count:
                best_line.next = index[line_bits:]
                best_count.next = count
                second_line.next = best_line
                second_count.next = best_count
            elif count_enable and (index == 1 or count > second_count):
                second_line.next = index[line_bits:]
                second_count.next = count

        @always_comb
        def select_beat():
            if index == 0:
                line.next = best_line
                weight.next = best_count
            else:
                line.next = second_line
                weight.next = second_count

        return insert_count, select_beat

    return rtl.build_sequential_sink(blueprint, top_two)
