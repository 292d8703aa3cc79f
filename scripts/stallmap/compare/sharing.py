"""Share variance among related timings, so that a few processes go further than they do alone."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
from scipy import special

from stallmap.compare.cases import series_by_length
from stallmap.compare.samples import Estimate, Floats

FEWEST_TO_SHARE = 5
# What the relatives' variance may be worth, in degrees of freedom. The first is no help, the last
# is a cap: timings that share workers are fewer independent witnesses than they seem.
PRIOR_FREEDOMS = np.geomspace(0.5, 20, 40)


def share_variance(estimate: Estimate, cases: Sequence[str]) -> Estimate:
    """Smyth's moderated variance, fitted by moments, except that no variance is ever lowered.

    A timing that looks far steadier than its relatives was probably lucky. One that looks far
    noisier may have two modes, and keeps its own variance. One without a variance takes no part.
    """
    known = np.flatnonzero(np.isfinite(estimate.variance))
    shared = deepcopy(estimate)
    shared[known] = _moderated(estimate[known], [cases[row] for row in known.tolist()])
    return shared


def _moderated(estimate: Estimate, cases: Sequence[str]) -> Estimate:
    if len(cases) < FEWEST_TO_SHARE:
        return estimate
    half = estimate.freedom / 2
    logs = np.log(estimate.variance) - special.digamma(half) + np.log(half)
    expected = _among_relatives(logs, cases)
    # Only the steady side is moderated, so only that side says how well relatives predict.
    steadier = np.minimum(logs - expected, 0)
    true_spread = 2 * np.mean(steadier**2) - np.mean(special.polygamma(1, half))
    misfit = np.abs(special.polygamma(1, PRIOR_FREEDOMS / 2) - true_spread)
    weight = PRIOR_FREEDOMS[np.argmin(misfit)]
    prior = np.exp(expected + special.digamma(weight / 2) - np.log(weight / 2))
    freedom = estimate.freedom + weight
    shared = (weight * prior + estimate.freedom * estimate.variance) / freedom
    return replace(estimate, variance=np.maximum(shared, estimate.variance), freedom=freedom)


def _among_relatives(values: Floats, cases: Sequence[str]) -> Floats:
    """For each case, the mean over the cases one axis away. The overall mean counts as one."""
    totals, counts = np.full(len(cases), values.mean()), np.ones(len(cases))
    for members in series_by_length(tuple(cases)):
        np.add.at(totals, members, values[members].sum(1, keepdims=True) - values[members])
        np.add.at(counts, members, members.shape[1] - 1)
    return np.asarray(totals / counts)
