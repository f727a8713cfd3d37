"""Hardware blueprints, reference models and host-side algorithms."""
