"""The sampler of large pools, on a normal density whose answer is known."""

import numpy as np
from scipy import stats

from binstan.inference.langevin import Chain

SDS = np.append(np.geomspace(1e-4, 1, 20), np.ones(500))


class Normal:
    names = [f"shared.{k}" for k in range(20)] + [f"own.{k}" for k in range(500)]

    def gradient(self, points):
        return -((points / SDS) ** 2).sum(1) / 2, -points / SDS**2

    def variables(self, points, seed):
        return {"scores": points / SDS}


def test_a_chain_that_starts_hundreds_of_sds_away_reaches_the_posterior():
    start = np.append(300 * SDS[:20], np.zeros(500))
    chain = Chain(Normal(), start, np.random.default_rng(0))
    chain.warm_up()
    scores = chain.draws(400)["scores"]
    assert abs(scores).max() < stats.norm.isf(0.001 / scores.size)
    # Each variance has some 150 effective draws, and each mean below is over 20 or more.
    for part in (scores[:, :20], scores[:, 20:]):
        assert abs((part**2).mean() - 1) < 3.3 * np.sqrt(2 / 150 / 20)
