"""The fit of coefficients to samples."""

import numpy as np

from bitbayes.tlm.energy.regression import Sample, fit_kinds


def create_sample(edge_count, toggle_count, read_count, bit_count):
    """Return a sample whose energy and area are linear in the given counts.

    The energy is 0.03 pJ × `edge_count` + 0.1 pJ × `toggle_count`, independent of `read_count`. The
    area is 50 um2 × `bit_count`.
    """
    return Sample(
        kind="custom",
        clock_events={"free_edges": edge_count},
        switching_events={"out": toggle_count, "reads": read_count, "bit_writes": 0},
        inventory={"flip_flops": bit_count},
        toggle_count=toggle_count,
        clock_pj=0.03 * edge_count,
        switching_pj=0.1 * toggle_count,
        leakage_nw=bit_count,
        area_um2=50 * bit_count,
        flip_flop_count=bit_count,
        energy_share=1.0,
    )


def test_fit_recovers_generating_coefficients_and_lists_zeros():
    counts = np.random.default_rng(0).integers(1, 10_000, (6, 4)).tolist()
    fitted = fit_kinds([create_sample(*row) for row in counts])["custom"].coefficients
    assert fitted.clock_pj == {"free_edges": 0.03}
    assert fitted.switching_pj["out"] == 0.1
    assert fitted.switching_pj["reads"] < 1e-9
    assert fitted.switching_pj["bit_writes"] == 0
    assert (fitted.area_um2, fitted.leakage_nw_per_um2) == ({"flip_flops": 50}, 0.02)
