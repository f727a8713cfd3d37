"""The shipped sg13g2 coefficients against gate level, on designs outside the training set."""

import pytest

from bitbayes import flows
from bitbayes.design import load_design
from bitbayes.flows.calibration.flow import load_training_designs
from bitbayes.support.stages import STAGES

NOISE = {"workload.source": "noise", "workload.rt60_s": 0, "workload.count": 2}
DESIGNS = {
    "log": ("boat", {"model.cells": [5, 4], "workload.count": 4}),
    "tuned": (
        "ipd",
        {
            "model.cells": [5, 4],
            "model.bins": [50, 61],
            "machine.preset": "tuned",
            "machine.columns_per_slice": 8,
            **NOISE,
        },
    ),
    "thesis": (
        "ipd",
        {
            "model.cells": [4, 4],
            "model.bins": [30, 37],
            "model.sigma": 1.2,
            "machine.preset": "thesis",
            "machine.columns_per_slice": 4,
            "machine.timeout": 600,
            **NOISE,
        },
    ),
    "time-domain": (
        "multi",
        {
            "model.cells": [4, 3],
            "model.area": [0, 0, 1, 1],
            "model.microphones": [[0, 0], [1, 0]],
            "model.samples": 4,
            "model.frames": 6,
            **NOISE,
        },
    ),
}
TOTAL_TOLERANCE = 0.05
MODULE_TOLERANCE = 0.15
MIN_MODULE_SHARE = 0.05  # of the design's energy; smaller modules count only in the total


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("name", DESIGNS)
def test_estimate_matches_gate_level_on_held_out_design(name, stage, data):
    design = load_design(*DESIGNS[name])
    assert design.model not in [training.model for training in load_training_designs()]

    liberty = data / "ihp_sg13g2" / "sg13g2_stdcell_typ_1p20V_25C.lib"
    report = flows.power(design, liberty=liberty, stage=stage).to_dict()
    assert report["tlm_energy_pj"] == pytest.approx(report["energy_pj"], rel=TOTAL_TOLERANCE)
    assert report["tlm_area_um2"] == pytest.approx(report["area_um2"], rel=TOTAL_TOLERANCE)
    for module_name, module in report["modules"].items():
        if module["energy_pj"] > MIN_MODULE_SHARE * report["energy_pj"]:
            expected_pj = pytest.approx(module["energy_pj"], rel=MODULE_TOLERANCE)
            assert module["tlm_energy_pj"] == expected_pj, module_name
