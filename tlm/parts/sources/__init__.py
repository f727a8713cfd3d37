"""Transaction-level models of the likelihood sources, which map evidence to rows of codes."""
