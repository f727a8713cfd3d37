"""Blueprints of the likelihood sources, which turn evidence into a row of codes per line."""
