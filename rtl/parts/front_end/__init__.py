"""RTL of the Fourier front end, which turns samples into phase differences."""
