"""The time-domain hardware: in Verilator at full size, and at gate level."""

from common import (
    check_at_least,
    check_at_most,
    get_liberty_path,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes.flows import power, verify

BUILT_IN_DESIGNS = ("tdoa", "tdoa-pairs", "multi", "sign")
# Gate-level simulation is slow, so `multi` and `sign` are reduced. None is a training design.
GATE_LEVEL_DESIGNS = (
    ("tdoa", ["workload.count=3"]),
    ("tdoa", ["workload.count=1", "machine.preset=thesis", "machine.timeout=1000"]),
    ("tdoa-pairs", ["workload.count=2"]),
    ("multi", ["model.cells=[16,16]", "model.frames=4", "model.samples=10"]),
    (
        "sign",
        [
            "model.cells=[12,12]",
            "model.area=[0,0,2,2]",
            "model.microphones=[[0,0],[0,2],[2,0]]",
            "model.samples=1024",
            "model.sample_rate_hz=8000",
            "model.contrast=2",
            "workload.rt60_s=0",
        ],
    ),
)


def verify_rtl():
    """Check that Verilator matches the reference on each built-in design's whole workload."""
    for name in select_size(BUILT_IN_DESIGNS, ["tdoa-pairs"]):
        report = verify(name, levels=["tlm", "verilator"]).to_dict()
        cycle_counts = {
            level: result["cycles_checked"] for level, result in report["levels"].items()
        }

        share = report["agree"] * cycle_counts["verilator"] / cycle_counts["reference"]
        check_at_least(f"{name}: share of cycles that agree in Verilator", share, 1)


def measure_energy_errors():
    """Report the gate-level area and frequency, and the TLM's energy error."""
    liberty, rows = get_liberty_path(), []
    for name, settings in select_size(GATE_LEVEL_DESIGNS, GATE_LEVEL_DESIGNS[2:3]):
        result = power(name, settings, liberty=liberty)
        label = f"{name}, {result.design.machine.preset}"
        error = 100 * (result.tlm_energy_pj / result.energy_pj - 1)
        figures = (result.area_um2 / 1e6, result.fmax_mhz)
        rows.append((label, *(f"{figure:.3g}" for figure in figures), f"{error:+.1f}%"))
        check_at_most(f"{label}: TLM energy error (%)", abs(error), 5)
    report_table("time_domain_hardware:energy", ("Design", "mm²", "MHz", "TLM error"), rows)


if __name__ == "__main__":
    run_benchmark(verify_rtl, measure_energy_errors)
