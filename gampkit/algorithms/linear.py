"""The linear estimator: the rows of A, weighted by T_L(y) and added up. Its limit is `theory/linear.py`.

`algorithms/combination.py` scales this estimate and the next to norm sqrt(d), and combines them.
"""

from math import sqrt

from ..numerics.inputs import Array
from ..numerics.matrix import Matrix


def linear_estimate(A: Matrix, z_l: Array) -> Array:
    """The paper's xL, shape (d,), from z_l = T_L(y), shape (n,). Its norm tends to n_L.

    `A.tdot(u)` is A^T u, and `A.dot(v)` is A v. No estimator needs more of A than these products.
    """
    return sqrt(A.d) / A.n * A.tdot(z_l)
