"""Port bundles and structures: directions, names, connections and their errors."""

import gc

import pytest
from myhdl import always_comb

from bitbayes.rtl import In, Out, Signature, Structure, leaf
from bitbayes.rtl.backends.conversion import convert_circuit
from bitbayes.support.errors import InputError

HANDSHAKE = Signature(data=Out(8, "the payload"), valid=Out(), ready=In())


@leaf()
def passthrough(source=In(HANDSHAKE), sink=Out(HANDSHAKE)):  # noqa: B008
    """Connect `source` to `sink`."""

    @always_comb
    def forward_beat():
        sink.data.next = source.data
        sink.valid.next = source.valid
        source.ready.next = sink.ready

    return forward_beat


def test_bundle_expands_to_prefixed_ports_and_input_flips_directions():
    actual = {name: (port.width, port.output) for name, port in passthrough.ports.items()}
    assert actual == {
        "source_data": (8, False),
        "source_valid": (None, False),
        "source_ready": (None, True),
        "sink_data": (8, True),
        "sink_valid": (None, True),
        "sink_ready": (None, False),
    }


def test_member_descriptions_are_appended_to_doc():
    assert passthrough.doc.endswith("\n\nsource_data: the payload\nsink_data: the payload")


def test_omit_removes_members_and_rejects_unknown_names():
    assert list(HANDSHAKE.omit("data").members) == ["valid", "ready"]
    with pytest.raises(InputError, match="no member 'last'"):
        HANDSHAKE.omit("last")


def test_bundle_connects_by_prefix_and_member_override_takes_precedence():
    top = Structure("top", "", ())
    top.add("stage", passthrough, sink_data="payload", sink="link")
    sink_nets = [net for port, net in top.banks[0].connections.items() if "sink" in port]
    assert sink_nets == ["payload", "link_valid", "link_ready"]


def test_chained_structure_has_declared_ports():
    top = Structure("top", "", {"source": In(HANDSHAKE), "sink": Out(HANDSHAKE)})
    top.add("first", passthrough, sink="link")
    top.add("second", passthrough, source="link")
    assert top.ports == passthrough.ports


def test_unknown_port_is_rejected():
    with pytest.raises(InputError, match="passthrough has no port 'drain'"):
        Structure("top", "", ()).add("stage", passthrough, drain="link")


def test_width_mismatch_is_rejected():
    top = Structure("top", "", {"source_data": In(4)})
    with pytest.raises(InputError, match=r"source_data of top\.stage has width 8.* width 4"):
        top.add("stage", passthrough)


def test_undriven_output_is_rejected():
    top = Structure("top", "", {"source": In(HANDSHAKE), "sink": Out(HANDSHAKE)})
    top.add("stage", passthrough, sink="link")
    with pytest.raises(InputError, match=r"declares sink_data as Out\(8\).* In\(8\)"):
        _ = top.ports


def test_parameter_without_direction_is_rejected():
    with pytest.raises(InputError, match="port 'clk' must be declared"):
        leaf()(lambda clk: None)


# MyHDL leaves its output file open when a conversion fails.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_vhdl_keyword_as_port_name_is_reported_with_its_block():
    @leaf()
    def buffer_stage(data=In(4), units=Out(4)):  # noqa: B008
        @always_comb
        def forward_data():
            units.next = data

        return forward_data

    top = Structure("top", "One buffer.", ["data", "units"])
    top.add("stage", buffer_stage)
    with pytest.raises(InputError, match=r"block 'buffer_stage'.*keyword used: units"):
        convert_circuit(top, "test", "vhdl")
    gc.collect()
