"""The equivalence check that every machine passes at every level."""

from collections.abc import Mapping, Sequence

import numpy as np

from .. import tlm
from ..algorithms import reference
from ..algorithms.job import Job
from ..algorithms.ports import Handshake, Outcome, Status
from ..algorithms.trace import Trace
from ..flows.levels import LEVELS, TOOLS, check_level, simulate_hardware

__all__ = ["assert_levels_agree"]

TIMEOUT_MARGIN_CYCLES = 10


def assert_levels_agree(
    job: Job, levels: str | Sequence[str] | None = None, handshake: Handshake | None = None
) -> Outcome:
    """Assert that the reference, the TLM and `levels` run `job` identically.

    Every result's beats, status, first cycle and last cycle are compared. At the `rtl` level, so
    are each probe's value in every cycle, and its toggle count in the TLM.

    Args:
        job: The hardware and its evidence. Keep it small: MyHDL is slow.
        levels: Any of tlm, rtl, ghdl and verilator; by default, all whose simulator is installed.
        handshake: The host's pauses, such as `BACKPRESSURE`. The reference does not model them, so
            cycles are then compared with the TLM's, and probes only by their toggle counts.

    Returns:
        The reference's outcome.

    Raises:
        AssertionError: Two levels differ. The message names them and the first difference.
    """
    if levels is None:
        levels = [level for level in LEVELS if level not in TOOLS or TOOLS[level].is_installed]
    levels = [levels] if isinstance(levels, str) else levels
    for level in levels:
        check_level(level)
    pauses = handshake or Handshake()
    modelled = tlm.simulate(job.blueprint, job.evidence, handshake=pauses).outcome
    probes = Trace(modelled.total_cycles if "rtl" in levels and handshake is None else 0)
    expected = reference.simulate(job.blueprint, job.evidence, probes)
    _compare_results(job, ("tlm", modelled), ("reference", expected), timing=handshake is None)

    timeout_cycles = modelled.total_cycles + TIMEOUT_MARGIN_CYCLES
    for level in (level for level in LEVELS[2:] if level in levels):
        trace = Trace(probes.horizon) if level == "rtl" else None
        outcome = simulate_hardware(level, job, timeout_cycles, pauses, trace)
        if trace is not None:
            _compare_probes(trace, probes)
        _compare_results(job, (level, outcome), ("tlm", modelled), timing=True)
        if trace is not None:
            _compare_toggles(outcome.toggles, modelled.toggles)
    return expected


def _compare_results(
    job: Job, first: tuple[str, Outcome], second: tuple[str, Outcome], *, timing: bool
) -> None:
    """Raise `AssertionError` at the first difference between `first` and `second` on `job`.

    Each is a (level, outcome) pair. Cycle numbers are compared only if `timing` is true.
    """
    (level, actual), (baseline, expected) = first, second

    def raise_difference(subject: str, actual_value: object, expected_value: object) -> None:
        raise AssertionError(
            f"{subject}: {level} has {actual_value}, {baseline} has {expected_value}"
        )

    for index in range(min(len(actual), len(expected))):
        if (status := actual.status[index]) != expected.status[index]:
            name = Status(status).name if status in Status else status
            raise_difference(f"result {index}, status", name, Status(expected.status[index]).name)
        payloads = actual.values[index], expected.values[index]
        if len(payloads[0]) != len(payloads[1]):
            raise_difference(f"result {index}, beat count", *map(len, payloads))
        for beat in np.flatnonzero(np.not_equal(*payloads))[:1]:
            fields = (_format_payload(job, int(values[beat])) for values in payloads)
            raise_difference(f"result {index}, beat {beat}", *fields)
        for event in ("started", "finished") if timing else ():
            cycles = getattr(actual, event)[index], getattr(expected, event)[index]
            if cycles[0] != cycles[1]:
                raise_difference(f"result {index}, {event} cycle", *cycles)
    if len(actual) != len(expected):
        raise_difference("result count", len(actual), len(expected))


def _format_payload(job: Job, payload: int) -> str:
    packing = job.blueprint.results
    ranges = {item.name: packing.get_bit_range(item.name) for item in packing.fields[:-1]}
    return " ".join(f"{name}={payload % 2**high >> low}" for name, (high, low) in ranges.items())


def _compare_probes(actual: Trace, expected: Trace) -> None:
    """Raise `AssertionError` at the first cycle in which `actual` differs from `expected`."""
    differences = []
    for name, waveform in actual.probes.items():
        if waveform != (baseline := expected[name]):
            cycles = sorted({*waveform.cycles, *baseline.cycles})
            cycle = next(c for c in cycles if waveform.get_value(c) != baseline.get_value(c))
            differences.append((cycle, name, waveform.get_value(cycle), baseline.get_value(cycle)))
    if differences:
        cycle, name, actual_value, expected_value = min(differences, key=lambda item: item[0])
        raise AssertionError(
            f"probe {name}, cycle {cycle}: rtl has {actual_value}, reference has {expected_value}"
        )


def _compare_toggles(actual: Mapping[str, int], expected: Mapping[str, int]) -> None:
    for name in {**actual, **expected}:
        if actual.get(name) != expected.get(name):
            raise AssertionError(
                f"probe {name}, toggle count: rtl has {actual.get(name, 'no such probe')}, "
                f"tlm has {expected.get(name, 'no such probe')}"
            )
