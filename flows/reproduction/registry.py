"""The names of the figures and tables, and the function that reproduces each."""

import re
from importlib import import_module

from ...support.errors import InputError
from .experiment import Exhibit, Study

__all__ = ["EXHIBITS", "build_exhibit", "normalize_exhibit_name"]

EXHIBITS = {  # `module.function` in this package
    "fig4.10": "boats.sweep_boat_stream_lengths",
    "fig4.14": "boats.sample_large_boat",
    "fig6.14": "slicing.compute_probability_map",
    "fig6.15": "slicing.compare_counter_sums",
    "fig6.16": "slicing.compare_divergences",
    "speedup": "slicing.sweep_speedups",
    "fig6.17": "precision.compare_probability_bits",
    "fig6.18": "precision.compare_sensor_bits",
    "fig6.19": "precision.compare_random_sources",
    "fig6.20": "precision.compare_slice_widths",
    "table6.1": "circuits.tabulate_asic_costs",
    "table6.2": "circuits.tabulate_phase_fpga",
    "fig7.6": "temporal.compare_frame_sizes",
    "fig7.7": "temporal.compare_noise_levels",
    "table7.1": "circuits.tabulate_temporal_fpga",
    "table7.2": "circuits.compare_fpgas",
    "fig8.3": "temporal.count_votes",
    "fig9.5": "separating.separate_without_noise",
    "fig9.11": "separating.separate_with_noise",
    "fig9.16": "separating.separate_with_two_microphones",
    "fig9.20": "separating.separate_on_machine",
    "figB.1": "boats.measure_bit_streams",
    "sketch1": "sketching.compare_heat_maps",
    "sketch2": "sketching.compare_correlations",
}


def normalize_exhibit_name(name: str) -> str:
    """Return the key of `EXHIBITS` for `name`, such as `6.16`, `Figure 6.16` or `table-6.1`."""
    by_lowercase = {key.lower(): key for key in EXHIBITS}
    normalized = re.sub(r"[\s_-]", "", name.lower()).replace("figure", "fig")
    for prefix in ("", "fig", "table"):
        if prefix + normalized in by_lowercase:
            return by_lowercase[prefix + normalized]
    raise InputError(f"no figure or table is named {name!r}; choose from {', '.join(EXHIBITS)}")


def build_exhibit(name: str, study: Study) -> Exhibit:
    """Run the experiment `EXHIBITS[name]` with the options `study`, and return its exhibit."""
    module, function = EXHIBITS[name].split(".")
    exhibit: Exhibit = getattr(import_module(f".{module}", __package__), function)(study)
    return exhibit
