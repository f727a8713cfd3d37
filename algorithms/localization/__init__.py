"""Host-side steps of localisation: selecting a machine's evidence, and analysing its results."""
