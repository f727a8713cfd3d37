"""The SPEF reader, on handwritten, damaged and extracted files."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitbayes.silicon.layout import read_spef
from bitbayes.support.errors import InputError

SPEF = r"""*SPEF "IEEE 1481-1998"
*DESIGN "adder"
*VENDOR "tools // and more"
*DESIGN_FLOW "PIN_CAP NONE"
*DIVIDER .
*DELIMITER :
*BUS_DELIMITER < >
*T_UNIT 1 NS
*C_UNIT 10 FF
// *D_NET commented 1
*NAME_MAP
*1 core.sum\[3\]
*2 core.gate\$1
*PORTS
a<0> I
*D_NET *1 2.5 /* the
total */
*CONN
*I *2:Y O *C 1.0 2.0 *L 0 *D inverter
*I other:A I
*N *1:1 *C 1.5 2.0
*CAP
1 *2:Y 2.5
*RES
1 *2:Y other:A 3
*END
*D_NET a<0> 0.1:0.2:0.4
*CONN
*P a<0> I
*I *2:A I *D inverter
*END
"""


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    path = tmp_path_factory.mktemp("spef") / "adder.spef"

    def read_content(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_spef(path)

    return read_content


@pytest.mark.parametrize(
    "content",
    [SPEF, gzip.compress(SPEF.encode(), mtime=0), "\ufeff" + SPEF.replace("\n", "\r\n")],
    ids=["plain", "gzip", "windows"],
)
def test_names_units_and_connections_are_read(read_content, content):
    parasitics = read_content(content)
    assert (parasitics.design, parasitics.includes_pins) == ("adder", False)
    assert parasitics.nets == {
        "core/sum[3]": (
            pytest.approx(0.025),
            [("core/gate$1", "Y", "O", "inverter"), ("other", "A", "I", "")],
        ),
        "a[0]": (
            pytest.approx(0.002),
            [("", "a[0]", "I", ""), ("core/gate$1", "A", "I", "inverter")],
        ),
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("*SPEF", "module", "not a SPEF file"),
        ("*C_UNIT 10 FF", "", r"no valid \*C_UNIT"),
        ("10 FF", "0 FF", r"\*C_UNIT must be greater than 0"),
        ("*1 2.5", "*1 -2.5", r"capacitance of net core/sum\[3\] must be a number"),
        ("*1 2.5", "*1 nan", "must be a number"),
        ("*1 2.5", "*7 2.5", r"\*7 is not in its \*NAME_MAP"),
        (r"*2 core.gate\$1", "*2", "NAME_MAP is malformed"),
        ("*D_NET a<0>", "*D_NET *1", "defined twice"),
        ("3\n*END", "3", r"net core/sum\[3\] has no \*END"),
        ("*D_NET a<0>", "*D_NXT a<0>", "malformed"),
        ("other:A I", "other:A", "without a name or a direction"),
        ("other:A I", "other I", "expected instance and pin"),
    ],
)
def test_malformed_file_error_names_the_cause(read_content, old, new, message):
    with pytest.raises(InputError, match=f"adder.spef: .*{message}"):
        read_content(SPEF.replace(old, new))


def test_truncation_at_any_offset_within_a_net_or_the_header_is_reported(read_content):
    for length in range(len("*SPEF"), len(SPEF) - 1):
        if not SPEF[:length].rstrip().endswith("*END"):  # `annotate_netlist` detects that case
            with pytest.raises(InputError, match="truncated"):
                read_content(SPEF[:length])
    with pytest.raises(InputError, match="truncated"):
        read_content(gzip.compress(SPEF.encode())[:-20])


@settings(max_examples=300)
@given(
    offset=st.integers(0, len(SPEF)),
    length=st.integers(0, 40),
    replacement=st.binary(max_size=4) | st.sampled_from(SPEF.encode().split()),
    is_compressed=st.booleans(),
)
def test_damaged_file_is_read_or_raises_input_error(
    read_content, offset, length, replacement, is_compressed
):
    content = gzip.compress(SPEF.encode(), mtime=0) if is_compressed else SPEF.encode()
    try:
        nets = read_content(content[:offset] + replacement + content[offset + length :]).nets
    except InputError as error:
        message = str(error)
    else:
        assert all(0 <= net.capacitance_pf < float("inf") for net in nets.values())
        return
    assert "adder.spef: " in message
    assert "\n" not in message
