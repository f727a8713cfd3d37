"""A module of your own in a transaction-level system, with two machines on one front end.

    host -> debouncer -> fork -+-> the tuned machine  -> host
                               +-> the thesis machine -> host

The fork waits for both machines, so the slower one sets the pace of the other.
"""

import numpy as np

from bitbayes import flows, tlm


class Debouncer(tlm.Module):
    """Holds each transaction for `delay_cycles`, in a register whose activity it meters."""

    def __init__(self, name, parent, *, bit_width, delay_cycles):
        super().__init__(name, parent)
        self.input = tlm.Initiator("input", self)
        self.output = tlm.Target(self)
        self.metered("debouncer", probes=["register"], registers=[(bit_width, 1)])
        self.start(self.serve_requests(bit_width, delay_cycles))

    def serve_requests(self, bit_width, delay_cycles):
        register = 0
        while True:
            yield self.output.accept()
            transaction = batch, index = yield self.input.transport()
            fields = batch.data.values[index, 0]
            self.meter.count(
                register=np.bitwise_count(fields ^ register).sum(), bit_writes=bit_width
            )
            register = fields
            self.output.respond(transaction, delay=delay_cycles)


system = tlm.System()
presets = ("tuned", "thesis")
shared = {"machine.columns_per_slice": 10}  # so that both machines take the same beats
prepared = [flows.prepare("ipd", shared | {"machine.preset": preset}) for preset in presets]
design, job = prepared[0]

sensor = tlm.Host("sensor", system, job.blueprint, job.evidence)
debouncer = Debouncer("debouncer", system, bit_width=job.blueprint.evidence.bits, delay_cycles=4)
fork = tlm.Fork("fork", system, ways=2)
debouncer.input.bind(sensor.evidence)
fork.input.bind(debouncer.output)

readers = {}
for preset, (_, job), output in zip(presets, prepared, fork.outputs, strict=True):
    machine = tlm.build(preset, system, job.blueprint)
    readers[preset] = tlm.Host(f"{preset}_reader", system, job.blueprint, evidence=[])
    machine.evidence.bind(output)
    machine.results.bind(readers[preset].results)

system.run()

print(f"{system.now:,} clocks")
for preset, reader in readers.items():
    print(f"{preset} winners: {reader.outcome().values.argmax(axis=1).tolist()}")
energy = tlm.account(system, tlm.Costing.of(design))
for part in ("debouncer", *presets):
    total = sum(m.energy_pj for name, m in energy.modules.items() if name.startswith(part))
    print(f"{part} energy: {total / 1e3:,.1f} nJ")
