"""Simulated workloads that users can also generate directly."""
