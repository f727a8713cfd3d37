"""Likelihood models, which give the probability of an observation for each line."""
