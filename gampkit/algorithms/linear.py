"""The linear estimator: the rows of A, weighted by T_L(y) and added up. Its limit is `theory/linear.py`."""

from math import sqrt

from ..numerics.inputs import Array
from ..numerics.matrix import Matrix


def linear_estimate(A: Matrix, z_l: Array) -> Array:
    """xL, shape (d,), from z_l = T_L(y), shape (n,). By (67), sqrt(d) xL is GAMP's first iterate.

    `A.tdot(u)` is A^T u, and `A.dot(v)` is A v. No estimator needs more of A than these products.
    """
    return sqrt(A.d) / A.n * A.tdot(z_l)
