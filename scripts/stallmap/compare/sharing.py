"""Share variance among related timings, so that ten processes go further than they do alone."""

from dataclasses import replace

import numpy as np
from scipy import special

from stallmap.compare.samples import Estimate

FEWEST_TO_SHARE = 5
# What the others' variance may be worth, in degrees of freedom. The first is no help, the last
# is a cap: timings that share workers are fewer independent witnesses than they seem.
PRIOR_FREEDOMS = np.geomspace(0.5, 20, 40)


def share_variance(estimate: Estimate) -> Estimate:
    """Smyth's moderated variance, fitted by moments, except that no variance is ever lowered.

    A timing that looks far steadier than its relatives was probably lucky. One that looks far
    noisier may have two modes, and keeps its own variance.
    """
    if len(estimate.shift) < FEWEST_TO_SHARE:
        return estimate
    half = estimate.freedom / 2
    logs = np.log(estimate.variance) - special.digamma(half) + np.log(half)
    true_spread = np.var(logs, ddof=1) - np.mean(special.polygamma(1, half))
    misfit = np.abs(special.polygamma(1, PRIOR_FREEDOMS / 2) - true_spread)
    weight = PRIOR_FREEDOMS[np.argmin(misfit)]
    prior = np.exp(np.mean(logs) + special.digamma(weight / 2) - np.log(weight / 2))
    freedom = estimate.freedom + weight
    shared = (weight * prior + estimate.freedom * estimate.variance) / freedom
    return replace(estimate, variance=np.maximum(shared, estimate.variance), freedom=freedom)
