"""A user's own channel, whose y is exponential."""

import numpy as np

import gampkit as gk


class Speckle(gk.Channel):
    support = "positive"

    def draw(self, mean, rng):
        return rng.exponential(mean)

    def log_likelihood(self, y, mean):
        return -y / mean - np.log(mean)
