"""The sampling machine's cycles and energy per draw: the TLM against gate level.

The designs are held out from calibration. `power` fails unless the netlist produces the
reference's samples in the same cycles.
"""

from common import (
    check_at_most,
    get_liberty_path,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes import flows

THESIS = {"machine.preset": "thesis"}
SMALL_BOAT = {"model.cells": [64, 64], "model.distance_sigma": 4, "model.bearing_sigma_deg": 7}
DESIGNS = {
    "boat-gibbs, tuned": ("boat-gibbs", {"workload.sweeps": 5}),
    "boat-gibbs, thesis, 64 x 64": (
        "boat-gibbs",
        THESIS | SMALL_BOAT | {"workload.position": [32, 32], "workload.sweeps": 8},
    ),
    "separation, tuned, block 256": ("separation", {"model.block": 256, "workload.sweeps": 3}),
    "separation, tuned, block 512": ("separation", {"workload.sweeps": 8, "workload.seed": 6}),
    "separation, thesis, block 8": (
        "separation",
        THESIS | {"model.block": 8, "workload.sweeps": 2},
    ),
}


def measure_energy_errors():
    """Report the gate-level cost of a draw, and the TLM's energy error."""
    rows, names = [], list(DESIGNS)
    for name in select_size(names, names[:1]):
        design, settings = DESIGNS[name]
        settings = settings | select_size({}, {"model.cells": [8, 8], "workload.position": [4, 4]})
        result = flows.run(design, settings)
        gates = flows.power(design, settings, liberty=get_liberty_path()).gates
        draw_count, error = result.samples.size, result.energy_pj / gates.energy_pj - 1
        costs = (f"{gates.cycles / draw_count:,.1f}", round(gates.energy_pj / draw_count))
        rows.append(
            (name, *costs, f"{error:+.1%}", f"{gates.area_um2 / 1e6:.3f}", round(gates.fmax_mhz))
        )
        check_at_most(f"{name}: energy error", abs(error), 0.05)
        check_at_most(f"{name}: cycle error", abs(result.cycles / gates.cycles - 1), 0.05)
    report_table(
        "sampling_energy:errors", ("Design", "Cycles", "pJ", "TLM error", "mm²", "MHz"), rows
    )


if __name__ == "__main__":
    run_benchmark(measure_energy_errors)
