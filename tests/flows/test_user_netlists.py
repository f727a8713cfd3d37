"""`power --hdl` on a netlist in the style of a routed one, with its dump, SAIF and SPEF."""

import re

import pytest
from hdl_dumps import CYCLE_COUNT, dump_random_inputs
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_library import format_cell, format_delay, format_pin, format_power, write_toy_library

from bitbayes import flows
from bitbayes.support.errors import InputError
from bitbayes.support.tools import run_program
from bitbayes.waves.activity import measure_activity
from bitbayes.waves.dump import Dump
from bitbayes.waves.formats.saif_reader import read_saif
from bitbayes.waves.formats.saif_writer import NetActivity

pytestmark = pytest.mark.needs("iverilog")

NETLIST = r"""module top (clk, rst, a, y);
 input clk; input rst; input [7:0] a; output [7:0] y;
 wire clknet_0, clknet_1, clknet_2, gated, rst_n, high, low, _0_, _1_, unused;
 wire \core.state[0] , \core.state[1] , \core.state_n[0] ;
 sg13g2_buf_4 clkbuf_0 (.A(clk), .X(clknet_0));
 sg13g2_inv_1 clkinv_1 (.A(clknet_0), .Y(clknet_1));
 sg13g2_inv_1 clkinv_2 (.A(clknet_1), .Y(clknet_2));
 sg13g2_inv_1 clkload0 (.A(clknet_0));
 sg13g2_lgcp_1 gate (.CLK(clknet_0), .GATE(a[7]), .GCLK(gated));
 sg13g2_inv_1 _10_ (.A(rst), .Y(rst_n));
 sg13g2_tiehi _11_ (.L_HI(high));
 sg13g2_tielo _12_ (.L_LO(low));
 sg13g2_xor2_1 \core._13_  (.A(a[0]), .B(\core.state_n[0] ), .X(_0_));
 sg13g2_xor2_1 \core._14_  (.A(_0_), .B(\core.state[1] ), .X(_1_));
 sg13g2_dfrbp_1 \core.state[0]$_DFF_PN0_  (.CLK(clknet_2), .RESET_B(rst_n), .D(_0_),
    .Q(\core.state[0] ), .Q_N(\core.state_n[0] ));
 sg13g2_dfrbp_1 \core.state[1]$_DFF_PN0_  (.CLK(gated), .RESET_B(rst_n), .D(_1_),
    .Q(\core.state[1] ), .Q_N(unused));
 sg13g2_dfrbpq_1 _15_ (.CLK(clknet_2), .RESET_B(high), .D(a[1]), .Q(y[2]));
 sg13g2_sdfbbp_1 _16_ (.CLK(clknet_2), .RESET_B(high), .SET_B(rst_n), .D(a[2]), .SCD(a[3]),
    .SCE(a[4]), .Q(y[3]), .Q_N(y[4]));
 sg13g2_antennanp ANTENNA_1 (.A(a[0]));
 sg13g2_fill_1 FILLER_0_0 ();
 sg13g2_decap_4 FILLER_0_1 ();
 tap_1 TAP_0 ();
 diode_1 ANTENNA_2 (.DIODE(_0_));
 assign y[1:0] = {\core.state[1] , \core.state[0] };
 assign y[7:5] = {low, high, a[5]};
endmodule
"""
MODELS = """
module sg13g2_buf_4 (input A, output X); assign X = A; endmodule
module sg13g2_inv_1 (input A, output Y); assign Y = !A; endmodule
module sg13g2_xor2_1 (input A, B, output X); assign X = A ^ B; endmodule
module sg13g2_tiehi (output L_HI); assign L_HI = 1; endmodule
module sg13g2_tielo (output L_LO); assign L_LO = 0; endmodule
module sg13g2_lgcp_1 (input CLK, GATE, output GCLK);
  reg open; always @* if (!CLK) open = GATE; assign GCLK = CLK & open; endmodule
module sg13g2_sdfbbp_1 (input CLK, RESET_B, SET_B, D, SCD, SCE, output reg Q, output Q_N);
  always @(posedge CLK, negedge RESET_B, negedge SET_B)
    Q <= !SET_B ? 1 : !RESET_B ? 0 : SCE ? SCD : D;
  assign Q_N = !Q; endmodule
module sg13g2_dfrbp_1 (input CLK, RESET_B, D, output reg Q, output Q_N);
  always @(posedge CLK, negedge RESET_B) Q <= RESET_B & D; assign Q_N = !Q; endmodule
module sg13g2_dfrbpq_1 (input CLK, RESET_B, D, output reg Q);
  always @(posedge CLK, negedge RESET_B) Q <= RESET_B & D; endmodule
module sg13g2_antennanp (input A); endmodule
module diode_1 (input DIODE); endmodule
module sg13g2_fill_1; endmodule
module sg13g2_decap_4; endmodule
module tap_1; endmodule
"""
SPEF_NETS = [
    *["clk", "rst", "clknet_0", "clknet_1", "clknet_2", "gated", "rst_n", "_0_", "_1_"],
    *(f"a[{bit}]" for bit in range(8)),
    *(rf"core\.{name}\[{bit}\]" for name, bit in (("state", 0), ("state", 1), ("state_n", 0))),
]
SPEF = (
    '*SPEF "IEEE 1481-1999"\n*DESIGN "top"\n*DIVIDER /\n*DELIMITER :\n*BUS_DELIMITER []\n'
    "*C_UNIT 1 FF\n" + "".join(f"*D_NET {name} 2\n*END\n" for name in SPEF_NETS)
)


@pytest.fixture(scope="module")
def routed(tmp_path_factory):
    """A directory with the netlist, its SPEF, and its activity in each format."""
    directory = tmp_path_factory.mktemp("routed")
    for name, text in {"top.v": NETLIST, "models.v": MODELS, "top.spef": SPEF}.items():
        (directory / name).write_text(text)
    dump = Dump(dump_random_inputs(directory, ["top.v", "models.v"], drive_edge="posedge"))
    measure_activity(dump, list(dump.signals.values()), directory / "dump.saif")
    text = dump.path.read_text()
    ports = re.sub(r"(\$var \w+ \d+ \S+) (?!(?:clk|rst|a|y) )\\?", r"\1 other_", text)
    (directory / "ports.vcd").write_text(ports)
    return directory


@pytest.fixture(scope="module")
def measure(routed, data):
    liberty = data / "ihp_sg13g2" / "sg13g2_stdcell_typ_1p20V_25C.lib"

    def measure_routed(activity=None, hdl=routed / "top.v", **options):
        activity = activity and routed / activity
        return flows.power(hdl=hdl, top="top", liberty=liberty, activity=activity, **options)

    return measure_routed


def test_replay_reproduces_icarus_and_counts_each_cell_once(measure):
    result = measure("ports.vcd")
    assert result.energy.checked_bit_count > 8 * CYCLE_COUNT
    kinds = re.findall(r"sg13g2_\w+", NETLIST)
    assert result.to_dict()["cells"] == len(kinds)
    assert result.area_um2 == pytest.approx(sum(result.library.cells[k].area_um2 for k in kinds))
    assert result.modules["core"]["flip_flops"] == 2
    assert "1 x diode_1, 1 x tap_1" in result.notes[0]


@pytest.mark.needs("vcd2fst")
def test_annotation_agrees_with_replay_in_every_format(measure, routed):
    run_program(["vcd2fst", "dump.vcd", "dump.fst"], routed)
    replayed = measure("ports.vcd", stage="synthesis")
    vcd, fst, saif = (measure(f"dump.{kind}", stage="synthesis") for kind in ("vcd", "fst", "saif"))
    assert vcd.to_dict()["activity"] == "annotated"
    assert vcd.power_mw == pytest.approx(replayed.power_mw, rel=0.05)
    assert [fst.energy_pj, saif.energy_pj] == pytest.approx([vcd.energy_pj] * 2)
    assert vcd.power_trace_mw.mean() == pytest.approx(vcd.power_mw)
    assert vcd.power_trace_mw[0] < 0.8 * vcd.power_mw  # only the clock runs before the reset


def test_spef_adds_its_capacitance_at_each_toggle(measure, routed):
    result = measure("dump.saif", spef=routed / "top.spef")
    assert result.wire_capacitance_pf == pytest.approx(0.002 * len(SPEF_NETS))
    names = {name.replace("\\", "") for name in SPEF_NETS if not re.match("clk|gated", name)}
    toggle_count = sum(net.tc for net in read_saif(routed / "dump.saif").nets if net.name in names)
    assert result.to_dict()["wire_pj"] == pytest.approx(toggle_count * 0.002 * 1.2**2 / 2)


@pytest.mark.parametrize("length", [len(SPEF) - 8, SPEF.index("*D_NET a[0]")])
def test_truncated_spef_is_refused(measure, tmp_path, length):
    (tmp_path / "top.spef").write_text(SPEF[:length])
    with pytest.raises(InputError, match=r"top\.spef.* is truncated"):
        measure(spef=tmp_path / "top.spef")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sg13g2_xor2_1", "sky130_xor2_1", "unknown cell or black box sky130_xor2_1"),
        (".X(_1_)", ".Y(_1_)", "core._14_: the cell sg13g2_xor2_1 has no pin Y"),
        (".X(_1_)", ".X(_0_)", "_0_ has more than one driver"),
        (".A(a[0]), .B", ".A(_1_), .B", "combinational loop through _[01]_"),
        ("inv_1 _10_ (.A(rst), .Y", "ebufn_2 _10_ (.A(rst), .Z", "three-state"),
        ("rst_n", "reset_n", "dump.saif is of another netlist.* such as reset_n"),
    ],
)
def test_invalid_netlist_is_refused(measure, tmp_path, old, new, message):
    (tmp_path / "top.v").write_text(NETLIST.replace(old, new))
    with pytest.raises(InputError, match=message):
        measure("dump.saif", tmp_path / "top.v", stage="synthesis")


def test_cell_with_two_outputs_matches_hand_computed_energy(tmp_path):
    def format_output(name, function, pj):
        arcs = "".join(format_delay(pin) + format_power(pj, pj, related_pin=pin) for pin in "AB")
        return format_pin(name, "output", f'function : "{function}";\n{arcs}')

    outputs = format_output("S", "A ^ B", 1), format_output("C", "A & B", 2)
    liberty = write_toy_library(tmp_path, HA=format_cell("HA", 7, *map(format_pin, "AB"), *outputs))
    (tmp_path / "top.v").write_text(
        "module top (input a, b, output s, c); HA u (.A(a), .B(b), .S(s), .C(c)); endmodule"
    )
    nets = "(a (T1 5) (TC 8)) (b (T1 5) (TC 4)) (s (T1 5) (TC 12)) (c (T1 2) (TC 6))"
    (saif := tmp_path / "top.saif").write_text(
        f"(SAIFILE (TIMESCALE 1 us) (DURATION 10) (INSTANCE top (NET {nets})))"
    )
    result = flows.power(
        hdl=tmp_path / "top.v", top="top", liberty=liberty, activity=saif, stage="synthesis"
    )
    assert result.area_um2 == 7
    assert result.energy_pj == pytest.approx(12 * 1 + 6 * 2 + (8 + 4) * 0.02 + 0.01)


def test_saif_reader_accepts_the_syntax_of_other_tools(tmp_path):
    (path := tmp_path / "a.saif").write_text(
        '/** A comment ( **/\r\n(SAIFILE (SAIFVERSION "2.0") (DESIGN ) (DATE "Mon (UTC)")\r\n'
        '(DIVIDER . ) (TIMESCALE 10 ps) (DURATION 1.0e2) // or )\r\n(INSTANCE "cpu" tb.u\\.0\r\n'
        "(PORT (q\\[3\\] (T0 60) (T1 40) (TZ 0) (TC 7) (TB 0)))))"
    )
    assert read_saif(path) == ([NetActivity(("tb", "u.0"), "q[3]", 60, 40, 0, 7)], 100, 1e-11)


def damage_text(text, data):
    """Return `text` with a random range deleted, duplicated or replaced."""
    start = data.draw(st.integers(0, len(text) - 1))
    end = start + data.draw(st.sampled_from([1, 3, 40, len(text)]))
    tokens = ["", text[start:end] * 2, "(", ")", "\\", '"', "-1", "nan", "9" * 30, "\0", "é"]
    return text[:start] + data.draw(st.sampled_from(tokens)) + text[end:]


def assert_measured_or_refused(measure_file):
    try:
        assert 0 < measure_file().energy_pj < 1e6
    except InputError as error:
        assert len(str(error)) > 20


@settings(max_examples=60)
@given(st.data())
def test_damaged_saif_is_measured_or_refused(measure, routed, data):
    text = damage_text((routed / "dump.saif").read_text(), data)
    (routed / "damaged.saif").write_text(text)
    if text.count("(") != text.count(")") and "\\" + "(" not in text and "\\" + ")" not in text:
        with pytest.raises(InputError):
            read_saif(routed / "damaged.saif")
    assert_measured_or_refused(lambda: measure("damaged.saif", stage="synthesis"))


@settings(max_examples=12)
@given(st.data())
def test_damaged_netlist_is_measured_or_refused(measure, routed, data):
    (path := routed / "damaged.v").write_text(damage_text(NETLIST, data))
    assert_measured_or_refused(lambda: measure("ports.vcd", path, stage="synthesis"))
