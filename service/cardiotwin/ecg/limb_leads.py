"""The six limb leads are six views of two signals, so they can check and replace each other."""

from functools import cache
from itertools import combinations

import numpy as np

from cardiotwin.values import Flags, Floats

LIMBS = 6
INDEPENDENT = np.array([0, 1, 6, 7, 8, 9, 10, 11])
# Each limb lead in terms of I and II (Einthoven and Goldberger).
FROM_I_AND_II = np.array([[1, 0], [0, 1], [-1, 1], [-0.5, -0.5], [1, -0.5], [-0.5, 1]], np.float32)
# Fewer than this cannot outvote the rest.
MAJORITY = 4
# Rounding, and a cart's filters, leave this much disagreement.
ROUNDING_MV, FILTER_SHARE = 0.0015, 0.03
# Up to this much, the other four leads add nothing to I and II.
NEGLIGIBLE_MV = 0.004
# Disagreement is taken for noise, unless this share of its power follows the chest leads.
CARDIAC_SHARE = 0.3

Rows = tuple[int, ...]


@cache
def _projection(rows: Rows) -> Floats:
    """The (6, 6) matrix that gives every limb lead from those at ``rows``, by least squares."""
    chosen = np.eye(LIMBS)[list(rows)]
    return FROM_I_AND_II @ np.linalg.pinv(chosen @ FROM_I_AND_II) @ chosen


@cache
def _residual(rows: Rows) -> Floats:
    among = np.isin(range(LIMBS), rows)[:, None]
    return np.asarray(among * (np.eye(LIMBS) - _projection(rows)) / (len(rows) - 2))


def _disagreement(products: Floats, rows: Rows) -> float:
    """The mean power, for each spare lead, that no pair of I and II explains."""
    return float(np.vdot(_residual(rows), products[:LIMBS, :LIMBS]))


def agreeing_leads(products: Floats, usable: Flags) -> Rows:
    """The limb leads to rebuild all six from; none if they contradict each other.

    ``products`` is the (12, 12) covariance of the leads in the QRS band, in mV squared.
    """
    rows = tuple(usable[:LIMBS].nonzero()[0].tolist())
    if len(rows) <= 2:
        return rows
    power = products.diagonal().tolist()
    slack_mv2 = ROUNDING_MV**2 + FILTER_SHARE**2 * sum(power[row] for row in rows) / len(rows)
    disagreement_mv2 = _disagreement(products, rows)
    if disagreement_mv2 <= slack_mv2:
        return rows
    for size in range(len(rows) - 1, MAJORITY - 1, -1):
        best = min(combinations(rows, size), key=lambda group: _disagreement(products, group))
        # A small lead nearly agrees with anything, so the smallest one sets the tolerance.
        smallest_mv2 = min(power[row] for row in best)
        if _disagreement(products, best) <= ROUNDING_MV**2 + FILTER_SHARE**2 * smallest_mv2:
            return best
    # Noise of its own on every lead also breaks the equations, but has no heartbeat in it.
    # The differences between chest leads stand for the heart, as they cancel common noise.
    chest = np.diff(np.eye(len(usable))[LIMBS:][usable[LIMBS:]], axis=0)
    shared = products[:LIMBS] @ chest.T
    cardiac = shared @ np.linalg.pinv(chest @ products @ chest.T, 1e-5) @ shared.T
    is_noise = _disagreement(cardiac, rows) <= slack_mv2 + CARDIAC_SHARE * disagreement_mv2
    return rows if is_noise else ()


def rebuilder(products: Floats, rows: Rows) -> Floats:
    """The matrix that rebuilds all six limb leads from the first few, using only ``rows``.

    Where the others add nothing to I and II, those two are taken as they are, so that twelve
    leads and the eight independent ones give the same strip.
    """
    if len(rows) > 2 and rows[:2] == (0, 1) and _disagreement(products, rows) <= NEGLIGIBLE_MV**2:
        rows = (0, 1)
    return _projection(rows)[:, : max(rows) + 1].astype(np.float32)
