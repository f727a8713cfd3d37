"""Blueprints of the sinks, which turn a core's counts into results."""
