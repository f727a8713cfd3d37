"""Machine inputs: simulated scenes, and users' recordings, geometries and tables."""
