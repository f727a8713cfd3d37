"""Meters, the energy model and technology files."""
