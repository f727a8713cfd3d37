"""A 2 V cell library with round values, so that a circuit's energy can be computed by hand.

Every pin has 0.01 pF, or 0.02 pJ per toggle. A delay is 0.1 ns plus 0.01 ns per driven pin. Each
cell leaks 1 nW.
"""

HEADER = """\
library (toy) {
  time_unit : "1ns"; voltage_unit : "1V"; leakage_power_unit : "1nW";
  capacitive_load_unit (1, pf);
  nom_voltage : 2; nom_temperature : 25; nom_process : 1;
  default_input_pin_cap : 0.01; default_cell_leakage_power : 1;
  lu_table_template (by_load) {
    variable_1 : total_output_net_capacitance; index_1 ("0, 0.1");
  }
"""


def format_power(rise, fall, **attributes):
    attribute_text = "".join(f'{name} : "{value}"; ' for name, value in attributes.items())
    tables = (
        f"rise_power (scalar) {{ values ({rise}); }} fall_power (scalar) {{ values ({fall}); }}"
    )
    return f"internal_power () {{ {attribute_text}{tables} }}\n"


def format_delay(related, kind="combinational"):
    tables = "".join(
        f'cell_{edge} (by_load) {{ values ("0.1, 0.2"); }}\n'
        f"{edge}_transition (scalar) {{ values (0.05); }}\n"
        for edge in ("rise", "fall")
    )
    return f'timing () {{ related_pin : "{related}"; timing_type : {kind};\n{tables}}}\n'


SETUP = (
    'timing () { related_pin : "C"; timing_type : setup_rising;\n'
    "rise_constraint (scalar) { values (0.3); } fall_constraint (scalar) { values (0.3); } }\n"
)


def format_pin(name, direction="input", body=""):
    return f"pin ({name}) {{ direction : {direction};\n{body}}}\n"


def format_cell(name, area, *parts):
    return f"cell ({name}) {{ area : {area};\n{''.join(parts)}}}\n"


def format_logic_cell(name, area, function, **toggle_pj):
    arcs = "".join(
        format_delay(key) + format_power(pj, pj, related_pin=key) for key, pj in toggle_pj.items()
    )
    output = format_pin("Y", "output", f'function : "{function}";\n{arcs}')
    return format_cell(name, area, *map(format_pin, toggle_pj), output)


def format_flip_flop(name, next_state="D", function="S", extra_pins=()):
    """Return the Liberty text of the flip-flop `name`, with `next_state` and output `function`.

    `extra_pins` holds further pin definitions. The clock pin uses 1 pJ per period if Q is 0, and 2
    pJ if Q is 1.
    """
    clock = format_power(0.5, 0.5, when="!Q") + format_power(1, 1, when="Q") + format_power(50, 50)
    data = format_power(0.1, 0.1, when="C") + format_power(0.7, 0.7, when="!C") + SETUP
    arcs = format_delay("C", "rising_edge") + format_power(3, 5, related_pin="C")
    output = f'function : "{function}";\n{arcs}'
    return format_cell(
        name,
        20,
        f'ff (S, SN) {{ clocked_on : "C"; next_state : "{next_state}"; }}\n',
        format_pin("C", body=clock),
        format_pin("D", body=data),
        *map(format_pin, extra_pins),
        format_pin("Q", "output", output),
    )


CELLS = {
    "INV": format_logic_cell("INV", 1, "!A", A=0.25),
    "BUF": format_logic_cell("BUF", 2, "A", A=0.5),
    "NAND": format_logic_cell("NAND", 2, "(A B)'", A=1, B=2),
    "AND": format_logic_cell("AND", 3, "A & B", A=1.5, B=1.5),
    "MUX": format_logic_cell("MUX", 4, "A * !S | B * S", A=1, B=1, S=1),
    "DFF": format_flip_flop("DFF"),
    "LATCH": format_cell(
        "LATCH",
        10,
        'latch (S, SN) { enable : "!C"; data_in : "D"; }\n',
        format_pin("C"),
        format_pin("D", body=SETUP),
        format_pin("Q", "output", f'function : "S";\n{format_delay("C", "falling_edge")}'),
    ),
    "GATE": format_cell(
        "GATE",
        12,
        "dont_use : true; clock_gating_integrated_cell : latch_posedge;\n",
        format_pin("C", body=f"clock_gate_clock_pin : true;\n{format_power(0.2, 0.2)}"),
        format_pin("E", body=f"clock_gate_enable_pin : true;\n{SETUP}"),
        format_pin(
            "G",
            "output",
            "clock_gate_out_pin : true;\n"
            + format_delay("C")
            + format_power(0.3, 0.3, related_pin="C"),
        ),
    ),
    "SRAM": format_cell(
        "SRAM",
        1000,
        "memory () { type : ram; address_width : 4; word_width : 4; }\n",
        format_pin(
            "C",
            body=format_power(0.5, 0, when="!R")
            + format_power(10, 0, when="R & !W")
            + format_power(12, 0, when="R & W"),
        ),
        format_pin("R"),
        format_pin("W"),
        f"bus (A) {{ direction : input;\n{SETUP}}}\n",
        "bus (Q) { direction : output; memory_read () { address : A; }\n"
        f"{format_delay('C', 'rising_edge')}}}\n",
    ),
}


def format_toy_library(**overrides):
    """Return the library with the cells in `overrides` replaced. An empty string removes a cell."""
    return HEADER + "".join((CELLS | overrides).values()) + "}\n"


def write_toy_library(directory, **overrides):
    (path := directory / "toy.lib").write_text(format_toy_library(**overrides))
    return path
