"""RTL of the cores, which fuse rows of codes into a count per line."""
