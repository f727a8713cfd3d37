"""A source, a core and an application, written with public names only."""

# ruff: noqa: B008

from dataclasses import dataclass

import numpy as np
from myhdl import always, always_comb, concat, modbv

from bitbayes import applications, rtl, tlm
from bitbayes.algorithms import blueprints, reference


class InvertingSource(blueprints.StreamSource):
    """Inverts every bit of the host's codes."""


@reference.register_part(InvertingSource)
@dataclass
class InvertingReference:
    blueprint: InvertingSource
    trace: reference.Trace

    def generate_rows(self, transaction, clock, core):
        codes = transaction.values[0] ^ self.blueprint.code.max_code
        yield reference.Rows(codes, clock + 1, clock + len(codes), bool(transaction.last[0]))


@tlm.register_part(InvertingSource)
class InvertingTlm(tlm.Source):
    latency = 1

    def __init__(self, name, parent, blueprint):
        super().__init__(name, parent, blueprint.line_count)
        self.max_code = blueprint.code.max_code
        self.metered("inverter", registers=[(sum(blueprint.evidence.widths), 1)])

    def lookup_codes(self, batch):
        return np.ascontiguousarray(batch.data.values.swapaxes(1, 2) ^ self.max_code)


@rtl.register_part(InvertingSource)
def build_inverting_source(blueprint):
    row_bits, last_line = sum(blueprint.evidence.widths), blueprint.line_count - 1

    @rtl.leaf()
    def inverter(
        clk=rtl.In(),
        rst=rtl.In(),
        evidence=rtl.In(rtl.AxiStream(blueprint.evidence.bits)),
        rows=rtl.Out(rtl.RowStream(blueprint.column_count, blueprint.code.bit_width)),
    ):
        line = rtl.wire(blueprints.get_index_width(blueprint.line_count))

        @always_comb
        def drive_ready():
            evidence.tready.next = (rows.slice_ready or line != 0) and not rst

        @always_comb
        def drive_slice_end():
            rows.slice_end.next = evidence.tvalid and evidence.tready and line == last_line
            rows.slice_last.next = evidence.tlast

        @always(clk.posedge)
        def load_row():
            rows.valid.next = evidence.tvalid and evidence.tready
            rows.last.next = rows.slice_end and evidence.tlast
            rows.data.next = ~evidence.tdata[row_bits:]
            if rst or rows.slice_end:
                line.next = 0
            elif evidence.tvalid and evidence.tready:
                line.next = line + 1

        return drive_ready, drive_slice_end, load_row

    return inverter


@dataclass(frozen=True)
class SummingCore:
    """A line's count is the sum of its codes in column 0 of every slice."""

    line_count: int
    column_count: int
    code_bits: int
    count_bits = 16
    protocol = ""

    @property
    def widths(self):
        return {}


@reference.register_part(SummingCore)
class SummingReference:
    def __init__(self, blueprint, trace):
        self.ready = self.sums = 0

    def fuse_rows(self, rows):
        self.sums, self.ready = self.sums + rows.codes[:, 0].astype(int), rows.issued
        if not rows.last:
            return None
        sums, self.sums = self.sums, 0
        return reference.Counts(sums, blueprints.Status.OK, rows.arrival + len(sums))

    def finish_inference(self, clock):
        self.ready = clock + 1


@tlm.register_part(SummingCore)
class SummingTlm(tlm.Core):
    def __init__(self, name, parent, blueprint):
        super().__init__(name, parent)
        self.metered("summing_core", registers=[(blueprint.count_bits, blueprint.line_count)])

    def compute_batch(self, rows):
        ends = np.flatnonzero(rows.last)  # these tests' batches hold whole inferences
        sums = np.add.reduceat(rows.data[:, 0].astype(int), [0, *ends[:-1] + 1])
        return tlm.CoreOutput(rows.last * rows.latency, tlm.Counts(sums, np.zeros(len(ends), int)))

    def trace_slice(self, rows, index, busy_cycles):
        pass


@rtl.register_part(SummingCore)
def build_summing_core(blueprint):
    count_bits, code_bits = blueprint.count_bits, blueprint.code_bits
    ring_bits, last_line = blueprint.line_count * count_bits, blueprint.line_count - 1

    @rtl.leaf()
    def summing_core(
        clk=rtl.In(),
        rst=rtl.In(),
        rows=rtl.In(rtl.RowStream(blueprint.column_count, code_bits)),
        counts=rtl.Out(rtl.CountStream(count_bits)),
    ):
        ring, line = rtl.wire(ring_bits), rtl.wire(blueprints.get_index_width(last_line + 1))
        busy, done = rtl.wire(), rtl.wire()

        @always_comb
        def drive_outputs():
            rows.slice_ready.next = not busy
            counts.data.next = ring[count_bits:]
            counts.status.next = 0
            counts.last.next = line == last_line

        @always(clk.posedge)
        def rotate_ring():
            total = modbv(0)[count_bits:]
            done.next = counts.valid and counts.ready and counts.last
            if rst:
                ring.next = 0
                line.next = 0
                busy.next = False
                done.next = False
                counts.valid.next = False
            else:
                busy.next = (busy and not done) or (rows.slice_end and rows.slice_last)
                total[:] = 0
                if rows.valid:
                    total[:] = rows.data[code_bits:]
                    total[:] = total + ring[count_bits:]
                    counts.valid.next = rows.last
                if rows.valid or (counts.valid and counts.ready):
                    ring.next = concat(total, ring[ring_bits:count_bits])
                    if counts.last:
                        line.next = 0
                    else:
                        line.next = line + 1
                if counts.valid and counts.ready and counts.last:
                    counts.valid.next = False

        return drive_outputs, rotate_ring

    return summing_core


class CoinConfig(applications.ModelSection):
    bias: float = 0.9


@dataclass
class CoinModel:
    """A model with a fair coin as line 0, and a coin with P(heads) = `bias` as line 1."""

    bias: float
    prior = (1, 1)

    def log_likelihoods(self, heads):
        return np.log(np.where(heads[..., np.newaxis], [0.5, self.bias], [0.5, 1 - self.bias]))


class CoinApplication(applications.Application):
    config = CoinConfig

    def build_job(self, design, request):
        heads = np.ones((design.workload.count, 2), bool)
        model = CoinModel(design.model.bias)
        return applications.build_fusion_job(model, heads, design.machine, request.random_source)
