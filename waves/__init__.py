"""Reading, writing, comparing and drawing waveforms."""
