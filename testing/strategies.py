"""Hypothesis strategies for the arguments of `assert_levels_agree`."""

from typing import Any

from hypothesis import strategies as st

from ..algorithms.job import Job
from ..algorithms.ports import Handshake
from .jobs import PRESETS, SOURCES, build_small_job

__all__ = ["handshakes", "jobs"]


@st.composite
def jobs(draw: st.DrawFn, /, max_line_count: int = 6, **machine_keys: Any) -> Job:
    """Return a strategy for small jobs with at most `max_line_count` lines.

    The jobs cover every preset, source, bit width and status.

    Args:
        max_line_count: The maximum number of lines.
        machine_keys: Keys of `[machine]` to fix, such as `sink="argmax"`.
    """
    preset = machine_keys.pop("preset", None) or draw(st.sampled_from(PRESETS))
    is_filtering = draw(st.booleans())
    drawn_keys = {
        "columns_per_slice": draw(st.sampled_from([0, 1, 2, 3, 4, 11])),
        "prob_bits": draw(st.sampled_from([2, 3, 5, 8, 9, 16])),
        "threshold": draw(st.sampled_from([1, 2, 3, 7, 8, 16, 31, 64])),
        "timeout": draw(st.sampled_from([1, 9, 63, 64, 130])),
        "clocks": 0 if is_filtering else draw(st.sampled_from([0, 1, 20, 64])),
        "rng": draw(st.sampled_from(["lfsr", "lfsr-leap", "sobol"])),
        "seed": draw(st.integers(0, 2**40)),
        "filter": is_filtering,
        "fraction_bits": draw(st.integers(3, 20)),
        "stream_bits": draw(st.sampled_from([16, 32, 64])),
        "count_bits": draw(st.sampled_from([4, 8, 12, 16, 30])),
    }
    return build_small_job(
        preset,
        draw(st.sampled_from(SOURCES)),
        line_count=draw(st.integers(1, max_line_count)),
        column_count=draw(st.sampled_from([1, 2, 5, 7, 8, 23])),
        case_count=draw(st.integers(1, 4)),
        zero_share=draw(st.sampled_from([0, 0.05, 0.4])),
        data_seed=draw(st.integers(0, 1000)),
        **(drawn_keys | machine_keys),
    )


def handshakes() -> st.SearchStrategy[Handshake | None]:
    """Return a strategy for handshakes that pause both ports, or None for no pauses."""
    delays = st.lists(st.sampled_from([0, 0, 1, 2, 9]), min_size=1, max_size=5)
    return st.none() | st.builds(Handshake, delays, delays)
