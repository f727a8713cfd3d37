"""Reference models of the Gibbs sampling machine and its likelihood units."""
