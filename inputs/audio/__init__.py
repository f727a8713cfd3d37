"""Sound files, recordings and simulated source signals."""
