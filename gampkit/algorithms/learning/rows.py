"""Rows that would fool a fit: copies of others, near copies, and those with a wild cell."""

import numpy as np
from scipy.special import betaincinv

from ...numerics.inputs import Array
from ...numerics.seeds import fixed_rng
from ..misfit import MisfitError

WILD = 30  # gaps between a column's quartiles: a cell further out is a code, such as -999, or a slip
SAMPLED_ROWS = 200  # enough for quartiles, and to see a share of near copies that would do harm
ALIKE, BY_CHANCE = 0.7, 1e-4  # a near copy has this cosine, and one that a row meets this rarely
MOST_SEARCHED = 50_000  # rows, of which every pair is compared
BLOCK_ENTRIES = 2**23


def first_of_each(A: Array) -> Array:
    """The numbers of the rows that equal no earlier one. Sums of integers have no rounding to differ by."""
    bits = (A + 0.0).view(np.uint64)  # + 0.0 makes -0.0 equal to 0.0
    bits ^= bits >> np.uint64(32)
    odd = fixed_rng("row probes").integers(2**64, size=A.shape[1], dtype=np.uint64) | np.uint64(1)
    return np.sort(np.unique(bits @ odd, return_index=True)[1])


def has_wild_cell(A: Array) -> Array:
    """For each row. Many such rows in one column would hide each other from a test of whole rows."""
    low, high = np.quantile(A[_sample(len(A))], [0.25, 0.75], axis=0)
    reach = np.where(high > low, WILD * (high - low), np.inf)
    return ((low - reach > A) | (high + reach < A)).any(axis=1)


def is_near_copy(rows: Array, norms: Array, dimension: int) -> Array:
    """For each row, whether it is nearly an earlier one. A row's fold would not be free of its own y."""
    n = len(rows)
    sine2 = betaincinv(max(dimension - 1, 1) / 2, 1 / 2, BY_CHANCE / n)
    least = max(ALIKE, np.sqrt(1 - sine2))

    def first_alike(chosen: Array) -> Array:
        """Or n, for a row that has none."""
        found = []
        for block in np.array_split(chosen, chosen.size * n // BLOCK_ENTRIES + 1):
            alike = (rows[block] / (least * norms[block, None])) @ rows.T > norms
            alike[np.arange(block.size), block] = False
            found.append(np.where(alike.any(axis=1), alike.argmax(axis=1), n))
        return np.concatenate(found)

    if np.count_nonzero(first_alike(_sample(n)) < n) < 2:
        return np.zeros(n, bool)
    if n > MOST_SEARCHED:
        raise MisfitError("many rows of A are nearly copies of others: keep one of each, or their average")
    return first_alike(np.arange(n)) < np.arange(n)


def _sample(n: int) -> Array:
    return fixed_rng("row signs").choice(n, min(SAMPLED_ROWS, n), replace=False)
