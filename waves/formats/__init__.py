"""Readers and writers of waveform file formats: VCD, FST, GHW and SAIF."""
