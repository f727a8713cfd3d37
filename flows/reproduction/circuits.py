"""The thesis's tables of area, power and FPGA resources."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from pandas import DataFrame, concat

from ... import tlm
from ...silicon.liberty import load_library
from ..gate_level.flow import power
from ..gate_level.fpgas import fpga
from ..running import run
from .experiment import Claim, Exhibit, Study

__all__ = ["compare_fpgas", "tabulate_asic_costs", "tabulate_phase_fpga", "tabulate_temporal_fpga"]

THESIS = {"machine.preset": "thesis", "workload.count": 1}
MINIMAL_GRID = {"model.cells": [2, 1]}
PARTS = ("front end", "core", "control", "likelihoods", "total")
RING = (1.5 + 1.4 * np.exp(2j * np.pi * np.arange(11) / 11)).view(float).reshape(-1, 2).round(3)
SYSTEMS: dict[str, tuple[str, dict[str, Any]]] = {
    "phases": ("ipd", {"model.front_end": True}),
    "samples": ("tdoa", {}),
    "samples, 10 columns": ("tdoa", {"model.microphones": RING.tolist(), "model.samples": 10}),
}
PUBLISHED = {  # ALUTs, then bits of RAM, for each of PARTS; the total is the thesis's top_SSL
    "phases": ((4927, 7030, 92, 1803, 13923), (131112, 0, 0, 184320, 315432)),
    "samples": ((0, 3383, 92, 828, 4342), (0, 0, 0, 43008, 43008)),
    "samples, 10 columns": ((0, None, 100, 2884, 9996), (0, 0, 0, 143360, 143360)),
}
FPGA_SETUP = "Cyclone V, by Yosys and not the vendor's tool; our bits of RAM count whole blocks."


def tabulate_asic_costs(study: Study) -> Exhibit:
    """Reproduce table 6.1: area and power with stored and with computed likelihoods."""
    library = load_library(study.liberty) if study.liberty else tlm.load_coefficients("sg13g2")
    memory = "sram" if library.macros else "logic"
    shared = THESIS | {"technology.memory": memory, "workload.count": study.select_size(10, 1)}
    shared["technology.library"] = "sg13g2-synthesis"  # the thesis measured before layout
    shared |= study.select_size({}, MINIMAL_GRID)
    table_settings = {"machine.source": "table", "model.sensor_bits": 5}
    circuits = {  # with the area, frequency, static and dynamic power of table 6.1
        "original": (table_settings, (184978, 1111, 0.357, 8.76)),
        "optimized": ({}, (132510, 1136, 0.150, 5.62)),
    }
    rows = []
    for name, (settings, published) in circuits.items():
        rows.append((name, "ours", *_measure_asic(study, shared | settings)))
        rows.append((name, "published", *published))
    measures = ["area_um2", "fmax_mhz", "static_mw", "dynamic_mw"]
    frame = DataFrame(rows, columns=["circuit", "by", *measures])
    table = frame.set_index(["circuit", "by"])
    savings = 1 - table.loc["optimized"] / table.loc["original"]
    claims = [
        _check_value(f"{name} saved by likelihoods on chip", savings[measure], "{:.0%}")
        for name, measure in (("area", "area_um2"), ("dynamic power", "dynamic_mw"))
    ]
    area = table.area_um2["optimized"].map("{:,.0f} µm²".format)
    claims.append(Claim("its area, in another process", area.published, area.ours, None))
    method = (
        "At gate level, in the given library" if study.liberty else "The TLM's estimate for sg13g2"
    )
    setup = f"{method}, at 100 MHz, with ROMs as {memory}. The thesis used a 28 nm process."
    return Exhibit("Likelihood tables against likelihoods computed on chip", setup, frame, claims)


def _measure_asic(study: Study, settings: Mapping[str, Any]) -> tuple[float, ...]:
    """Return the area (µm²), maximum frequency (MHz), and static and dynamic power (mW)."""
    result: Any
    if study.liberty:
        result = power("ipd", settings, liberty=study.liberty, stage="synthesis").gates
    else:
        result = run("ipd", settings)
    mw_per_pj = 0.1 / result.cycles  # milliwatts, at 100 MHz
    leakage_pj = sum(module.leakage_pj for module in result.modules.values())
    fmax_mhz = result.fmax_mhz if study.liberty else np.nan
    dynamic_pj = result.energy_pj - leakage_pj
    return result.area_um2, fmax_mhz, leakage_pj * mw_per_pj, dynamic_pj * mw_per_pj


def _check_value(description: str, values: Mapping[str, float], template: str) -> Claim:
    """Return a claim that holds if the two `values` agree within a factor of 1.5."""
    published, measured = values["published"], values["ours"]
    holds = 1 / 1.5 < measured / published < 1.5
    return Claim(description, template.format(published), template.format(measured), holds)


@cache
def _count_resources(study: Study, system: str) -> DataFrame:
    design, settings = SYSTEMS[system]
    front_end = {"model.bins": [3, 4], "model.window": 16} if design == "ipd" else {}
    size_settings = study.select_size({}, MINIMAL_GRID | front_end)
    modules = fpga(design, THESIS | settings | size_settings).to_frame()
    modules["ram_bits"] = modules.lut_ram_bits + modules.block_ram_bits
    by_part = modules[["luts", "ram_bits"]].groupby(_classify_module)
    measured = by_part.sum().reindex(PARTS, fill_value=0)
    measured.loc["total"] = measured.sum()
    luts, bits = PUBLISHED[system]
    frame = measured.assign(published_luts=luts, published_ram_bits=bits)
    return frame.rename_axis("part").reset_index().assign(system=system)


def _classify_module(module: str) -> str:
    """Return the entry of `PARTS` that contains the module path `module`."""
    path = module.split(".")
    if not {"source", "core", "sink"} & set(path):
        return "front end"
    return "control" if "control" in path else "likelihoods" if "source" in path else "core"


def _get_values(frame: DataFrame, part: str, measure: str) -> Any:
    row = frame.set_index("part").loc[part]
    return row[[f"published_{measure}", measure]].set_axis(["published", "ours"])


def _check_totals(frame: DataFrame) -> list[Claim]:
    names = {"luts": "ALUTs", "ram_bits": "bits of RAM"}
    return [_check_value(names[key], _get_values(frame, "total", key), "{:,.0f}") for key in names]


def tabulate_phase_fpga(study: Study) -> Exhibit:
    """Reproduce table 6.2: the FPGA resources of the phase localiser."""
    frame = _count_resources(study, "phases")
    share = _get_values(frame, "front end", "luts") / _get_values(frame, "total", "luts")
    share_claim = _check_value("the front end's share of the ALUTs", share, "{:.0%}")
    claims = [*_check_totals(frame), share_claim]
    setup = f"{FPGA_SETUP} Our front end computes only the bins that are used, and holds no frame."
    return Exhibit("FPGA resources of the phase localiser", setup, frame, claims)


def tabulate_temporal_fpga(study: Study) -> Exhibit:
    """Reproduce table 7.1: the FPGA resources of the time-domain localiser."""
    frame = _count_resources(study, "samples")
    title = "FPGA resources of the time-domain localiser"
    return Exhibit(title, FPGA_SETUP, frame, _check_totals(frame))


def compare_fpgas(study: Study) -> Exhibit:
    """Reproduce table 7.2: both localisers with ten columns."""
    phases, samples = (_count_resources(study, name) for name in ("phases", "samples, 10 columns"))
    claims = []
    for name, measure in (("ALUTs", "luts"), ("RAM", "ram_bits")):
        saving = 1 - _get_values(samples, "total", measure) / _get_values(phases, "total", measure)
        claims.append(_check_value(f"{name} saved without the Fourier transform", saving, "{:.0%}"))
    setup = f"{FPGA_SETUP} Ten columns take 11 microphones in the time domain, here in a ring."
    return Exhibit("The two localisers at the same size", setup, concat([phases, samples]), claims)
