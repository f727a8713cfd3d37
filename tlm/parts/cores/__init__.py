"""Transaction-level models of the cores, which fuse rows of codes into one count per line."""
