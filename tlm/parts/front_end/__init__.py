"""Transaction-level models of the Fourier front end: from samples to phase differences."""
