"""The import of a user's own design: RTL or a mapped netlist, and its simulation dump or SAIF."""
