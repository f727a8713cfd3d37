"""Parts for bitbayes: `machine.sink = "top-two"` and `machine.rng = "xorshift"`."""
