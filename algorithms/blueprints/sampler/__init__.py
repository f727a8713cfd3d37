"""Blueprints of the Gibbs sampling machine and its likelihood units."""
