"""Inject faults into the RTL's source, and check where `verify` reports them.

The expected cycle of each fault is derived from the fault-free reference trace alone.
"""

import importlib
import importlib.util
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bitbayes import flows, tlm
from bitbayes.algorithms import reference
from bitbayes.algorithms.blueprints.base import State
from bitbayes.algorithms.trace import Trace
from bitbayes.flows.verification import flow as verification
from bitbayes.rtl import parts
from bitbayes.rtl.circuit import Structure
from bitbayes.support import tools
from bitbayes.support.errors import InputError, ToolError

SMALL_SETTINGS = ["machine.preset=thesis", "machine.threshold=16", "workload.count=3"]
OPTIONS = ["table", *(argument for setting in SMALL_SETTINGS for argument in ("--set", setting))]
GHDL = pytest.param("ghdl", marks=pytest.mark.needs("ghdl"))
VERILATOR = pytest.param("verilator", marks=pytest.mark.needs("verilator"))


@pytest.fixture
def inject_fault(monkeypatch, tmp_path):
    """Return a function that builds the hardware from an edited copy of an RTL module.

    The copy is written to `tmp_path`, and installed with `monkeypatch`.
    """

    parts.build_part(flows.prepare("table", SMALL_SETTINGS)[1].blueprint)  # imports the parts

    def register_temporarily(blueprint_type):
        def add_builder(builder):
            monkeypatch.setattr(blueprint_type, "_rtl_builder", builder)
            return builder

        return add_builder

    # An edited module registers its builders again; they must not outlive the test.
    monkeypatch.setattr(parts, "register_part", register_temporarily)

    def patch_module(module_name, original_text, faulty_text):
        original = importlib.import_module(f"{parts.__name__}.{module_name}")
        source = Path(original.__file__).read_text(encoding="utf-8")
        assert original_text in source
        path = tmp_path / "faulty_module.py"
        path.write_text(source.replace(original_text, faulty_text), "utf-8")
        spec = importlib.util.spec_from_file_location(original.__name__, path)
        spec.loader.exec_module(edited := importlib.util.module_from_spec(spec))
        for importer in [module for name, module in sys.modules.items() if parts.__name__ in name]:
            for name, value in list(vars(importer).items()):
                if callable(value) and getattr(value, "__module__", "") == original.__name__:
                    monkeypatch.setattr(importer, name, getattr(edited, value.__name__))

    return patch_module


class ReferenceRun:
    """The fault-free reference run, with accessors for its probes in any cycle."""

    def __init__(self):
        blueprint, evidence = (
            (job := flows.prepare("table", SMALL_SETTINGS)[1]).blueprint,
            job.evidence,
        )
        self.core, self.trace = blueprint.core, Trace(100_000)
        self.outcome = reference.simulate(blueprint, evidence, self.trace)

    def find_cycle(self, predicate):
        return next(cycle for cycle in range(self.outcome.total_cycles) if predicate(self, cycle))

    def get_value(self, probe, cycle):
        return self.trace[probe].get_value(cycle)

    def get_fields(self, probe, cycle, bit_width, count):
        value, mask = self.get_value(probe, cycle), (1 << bit_width) - 1
        return [value >> bit_width * index & mask for index in range(count)]

    def get_counts(self, cycle):
        return self.get_fields(
            "core.counters.count", cycle, self.core.count_bits, self.core.line_count
        )

    def get_words(self, cycle):
        return self.get_fields(
            "core.random.word", cycle, self.core.code.bit_width, self.core.column_count + 1
        )

    def has_word_equal_to_code(self, cycle):
        words = self.get_words(cycle) * self.core.line_count
        codes = self.get_fields("core.array.codes", cycle, self.core.code.bit_width, len(words))
        return any(
            word == code != self.core.code.max_code for word, code in zip(words, codes, strict=True)
        )

    def has_shifted_odd_word(self, cycle):
        previous_words = self.get_words(max(cycle - 1, 0))
        return previous_words != self.get_words(cycle) and any(word & 1 for word in previous_words)


@pytest.fixture(scope="module")
def golden():
    return ReferenceRun()


ARRAY = "cores.stochastic_array"
INCREMENT = "count.next = count + 1"
INDEX_OUT_OF_RANGE = (
    ARRAY,
    "if i < line_count:",
    "if line_counts > 0: i = 99\n            if i >= 0:",
)
FAULTS = {
    "counter skips value": (
        (ARRAY, INCREMENT, f"{INCREMENT} + (count == 5)"),
        "core.counters.count",
        lambda golden, cycle: 6 in golden.get_counts(cycle),
    ),
    "comparator off by one": (
        (ARRAY, "< code or", "<= code or"),
        "core.array.streams",
        ReferenceRun.has_word_equal_to_code,
    ),
    "missing LFSR tap": (
        ("generators", "shifted[first_tap] != feedback", "shifted[first_tap]"),
        "core.random.word",
        ReferenceRun.has_shifted_odd_word,
    ),
    "shifted ROM output": (
        ("memories", "data.next = words[int(address)]", "data.next = words[int(address)] >> 1"),
        "source.tables.stored",
        lambda golden, cycle: golden.get_value("source.tables.stored", cycle),
    ),
    "controller skips state": (
        ("cores.stochastic_array_control", "state.next = DONE", "state.next = LOAD"),
        "core.control.state",
        lambda golden, cycle: golden.get_value("core.control.state", cycle) == State.DONE,
    ),
    "sink drops count": (
        ("sinks.readout", "concat(counts.status, counts.data)", "0"),
        "sink.beat",
        lambda golden, cycle: golden.get_value("sink.beat", cycle),
    ),
}


def run_verify(tmp_path, *levels, **options):
    return flows.verify("table", SMALL_SETTINGS, levels=levels, output=tmp_path / "out", **options)


@pytest.mark.parametrize(("fault", "probe", "is_visible"), FAULTS.values(), ids=FAULTS)
def test_injected_fault_is_located_by_module_and_cycle(
    inject_fault, golden, tmp_path, fault, probe, is_visible
):
    inject_fault(*fault)
    difference = run_verify(tmp_path, "rtl").first_difference
    assert (difference.module, difference.signal) == (probe.rpartition(".")[0], probe)
    assert difference.cycle == golden.find_cycle(is_visible)
    assert (
        difference.values["reference"]
        == golden.get_value(probe, difference.cycle)
        != difference.values["rtl"]
    )


def test_unprobed_driver_is_reported_with_module_it_feeds(inject_fault, tmp_path):
    inject_fault(ARRAY, "concat(row, prior)", "concat(prior, row)")
    difference = run_verify(tmp_path, "rtl").first_difference
    assert difference.module == "core.array"
    assert "core.loader" in difference.fed_by


@pytest.mark.parametrize("level", [GHDL, VERILATOR])
def test_probes_are_retraced_when_result_differs_after_probe_budget(
    inject_fault, golden, tmp_path, monkeypatch, level
):
    monkeypatch.setattr(verification, "PROBE_BUDGET", verification.Budget(2))
    inject_fault(ARRAY, INCREMENT, "count.next = count + 2")
    difference = run_verify(tmp_path, level).first_difference
    assert difference.signal == "core.counters.count"
    assert difference.cycle == golden.find_cycle(
        lambda golden, cycle: any(golden.get_counts(cycle))
    )
    assert difference.values[level] == 2 * difference.values["reference"]


def test_mismatch_exits_1_and_writes_dumps_and_plot(cli, inject_fault, golden, tmp_path):
    fault, probe, is_visible = FAULTS["counter skips value"]
    inject_fault(*fault)
    cli_result = cli("verify", *OPTIONS, "--levels", "tlm,rtl", "-o", tmp_path, "--json")
    difference = cli_result.json["first_difference"]
    assert (cli_result.code, cli_result.json["agree"]) == (1, False)
    assert (difference["cycle"], difference["signal"]) == (golden.find_cycle(is_visible), probe)

    plot, *dumps = map(Path, cli_result.json["files"])
    assert {dump.name for dump in dumps} == {"reference.vcd", "rtl.vcd", "tlm.vcd"}
    assert f"{probe} (rtl)" in plot.read_text(encoding="utf-8")
    dump_comparison = flows.waves.diff(
        tmp_path / "reference.vcd", tmp_path / "rtl.vcd", clock="clk"
    )
    dump_difference = dump_comparison.first_difference
    assert (dump_difference.cycle, dump_difference.signal) == (difference["cycle"], probe)
    assert (dump_difference.a, dump_difference.b) == (difference["reference"], difference["rtl"])


def test_myhdl_overflow_is_reported_at_its_cycle(cli, inject_fault, golden, tmp_path):
    inject_fault(ARRAY, INCREMENT, f"{INCREMENT} + 999 * (count == 5)")
    cli_result = cli("verify", *OPTIONS, "--levels", "rtl", "-o", tmp_path)
    cycle = golden.find_cycle(lambda golden, cycle: 6 in golden.get_counts(cycle))
    assert (cli_result.code, cli_result.err) == (1, "")
    assert f"first in clock {cycle} on core.counters" in cli_result.out
    assert "intbv value 1005 >= maximum" in cli_result.out


@pytest.mark.needs("ghdl")
def test_ghdl_run_time_error_is_reported_at_its_cycle(inject_fault, golden, tmp_path):
    inject_fault(*INDEX_OUT_OF_RANGE)
    difference = run_verify(tmp_path, "ghdl").first_difference
    assert difference.module == "core.selector"
    assert difference.cycle == golden.find_cycle(
        lambda golden, cycle: any(golden.get_counts(cycle))
    )


@pytest.mark.needs("ghdl")
def test_ghdl_5_error_format_is_parsed(inject_fault, golden, tmp_path, monkeypatch):
    def run_program(*arguments, original=tools.run_program):
        try:
            return original(*arguments)
        except ToolError:
            raise ToolError(
                "ghdl failed (exit 1):\n"
                "ghdl:error: index (99) out of bounds (0 to 3) at bb_selector.vhd:40\n"
                "  instance: /bb_tb/dut/u_core/u_selector/selector_select\n"
                "ghdl:error: simulation failed"
            ) from None

    monkeypatch.setattr(tools, "run_program", run_program)
    inject_fault(*INDEX_OUT_OF_RANGE)
    difference = run_verify(tmp_path, "ghdl").first_difference
    assert difference.module == "core.selector"
    assert difference.cycle == golden.find_cycle(
        lambda golden, cycle: any(golden.get_counts(cycle))
    )


def test_missing_result_is_reported_on_tlast(inject_fault, golden, tmp_path):
    inject_fault("sinks.readout", "result.tlast.next = counts.last", "result.tlast.next = False")
    difference = run_verify(tmp_path, "rtl").first_difference
    assert (difference.signal, difference.cycle) == (
        "ports.result_tlast",
        golden.outcome.finished[0] - 1,
    )


@pytest.mark.parametrize(
    ("corrupt", "signal"),
    [
        (lambda outcome: {"values": outcome.values ^ 1}, "result[0].value[0]"),
        (lambda outcome: {"finished": outcome.finished + [0, 0, 1]}, "result[2].finished"),  # noqa: RUF005
        (lambda outcome: {"toggles": outcome.toggles | {"sink.beat": 0}}, "toggles(sink.beat)"),
    ],
)
def test_corrupted_tlm_outcome_is_detected(monkeypatch, tmp_path, corrupt, signal):
    def simulate_corrupted(*arguments, original=tlm.simulate, **options):
        run = original(*arguments, **options)
        return replace(run, outcome=replace(run.outcome, **corrupt(run.outcome)))

    monkeypatch.setattr(tlm, "simulate", simulate_corrupted)
    assert run_verify(tmp_path, "tlm").first_difference.signal == signal


@pytest.mark.needs("verilator")
def test_large_roms_match_reference_in_verilator():
    settings = ["model.cells=[8,8]", "machine.preset=log", "workload.count=3"]
    result = flows.verify("boat", settings, levels=["verilator"])
    assert (result.agree, result.levels["verilator"].results) == (True, 3)


def test_correct_hardware_agrees_and_writes_no_files(cli, golden, tmp_path):
    cli_result = cli("verify", *OPTIONS, "--levels", "tlm,rtl", "-o", tmp_path / "out", "--json")
    cycle_count = golden.outcome.total_cycles
    coverage = {"cycles_checked": cycle_count, "probe_cycles": cycle_count, "results": 3}
    assert cli_result.json == {
        "agree": True,
        "levels": dict.fromkeys(["reference", "tlm", "rtl"], coverage),
        "notes": [],
    }
    assert (cli_result.code, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize("level", ["rtl", GHDL])
def test_budget_below_first_result_checks_exact_cycle_count(inject_fault, golden, tmp_path, level):
    inject_fault(ARRAY, INCREMENT, "count.next = count + 2")
    cycle = golden.find_cycle(lambda golden, cycle: any(golden.get_counts(cycle)))
    truncated = run_verify(tmp_path, level, budget=cycle)
    assert (truncated.agree, truncated.levels[level]) == (True, (cycle, cycle, 0))
    assert run_verify(tmp_path, level, budget=cycle + 1).first_difference.cycle == cycle


def test_default_budget_extends_to_first_result_or_adds_note(golden, tmp_path, monkeypatch):
    latency = int(golden.outcome.finished[0])
    monkeypatch.setitem(verification.BUDGETS, "rtl", verification.Budget(9, latency))
    extended = run_verify(tmp_path, "rtl")
    assert (extended.levels["rtl"], extended.notes) == ((latency, latency, 1), [])

    monkeypatch.setitem(verification.BUDGETS, "rtl", verification.Budget(9, latency - 1))
    truncated = run_verify(tmp_path, "rtl")
    assert truncated.levels["rtl"] == (9, 9, 0)
    assert truncated.notes == [
        "rtl: no result was compared, and no probe changed in sink. "
        f"--budget {latency} reaches the first result."
    ]


def test_myhdl_only_budget_extends_while_core_is_idle(golden, tmp_path, monkeypatch):
    monkeypatch.setitem(verification.BUDGETS, "rtl", verification.Budget(1))
    for default_cycles, result_count in ((1, 1), (50, 0)):
        monkeypatch.setattr(
            verification, "MYHDL_ONLY_BUDGET", verification.Budget(default_cycles, 1000)
        )
        assert run_verify(tmp_path, "rtl").levels["rtl"].results == result_count


def test_missing_simulators_are_listed_in_notes(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = flows.verify("table")
    assert list(result.levels) == ["reference", "tlm", "rtl"]
    assert [note.partition(":")[0] for note in result.notes] == ["ghdl", "verilator"]
    assert "`apt install ghdl`" in result.notes[0]


def test_level_with_zero_coverage_raises_input_error(monkeypatch, tmp_path):
    monkeypatch.setattr(Structure, "list_probe_names", lambda _: [])
    with pytest.raises(InputError, match="checks nothing at the rtl level"):
        run_verify(tmp_path, "rtl", budget=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--levels", "rlt"], "did you mean 'rtl'"),
        (["--levels", "reference"], "other than 'reference', got ['reference']"),
        (["--budget", "0"], "budget must be at least 1 clock cycle, got 0"),
        (["-o", __file__], "is not a directory"),
    ],
)
def test_invalid_options_are_rejected(cli, options, message):
    cli_result = cli("verify", "table", *options)
    assert cli_result.code == 2
    assert message in cli_result.err
