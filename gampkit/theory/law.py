"""The model, and the law of Y, which is all that the limits of Theorem 1 need.

The signal x has d entries, drawn from a *prior* P_X with E[X^2] = 1, so |x|^2 = d. The design A has
n = delta d rows a_i, of independent N(0, 1/d) entries. So G = <a_i, x> is standard normal, and a *channel*
draws the measurement Y from p(y | G). Usually Y = f(G) + noise, and f is called the *link*. The *overlap* of
an estimate is its cosine with x, and a *limit* is what a quantity tends to as d -> inf at a fixed delta.

An estimator first passes y through a preprocessing function: Z_L = T_L(Y) for the linear one, and
Z_s = T_s(Y) for the spectral one. Every limit is then made of expectations of h(Y), h(Y) G or h(Y) G^2.
Conditioning on Y turns the last two into expectations over Y alone:

    E[h(Y) G] = E[h(Y) m1(Y)],      where m1(y) = E[G | Y = y]
    E[h(Y) G^2] = E[h(Y) m2(Y)],    where m2(y) = E[G^2 | Y = y]

So a table of values of y, with their probabilities, m1 and m2, makes each expectation a dot product. The
files that follow put G = m1 and G2 = m2, so that `E(Z_L * G)` reads as the paper's E{T_L(Y) G}. G2 is not
G**2.

Numbers in brackets are the paper's equations. A star, as in (82)*, marks a statement outside the sections
that we worked from, which we reconstructed from its use there.
"""

from dataclasses import dataclass

from ..numerics.inputs import Array


@dataclass(frozen=True, eq=False)
class Law:
    """Y as a discrete variable on k quadrature nodes. Every field has shape (k,)."""

    y: Array  # the nodes
    p: Array  # their probabilities
    m1: Array
    m2: Array

    def E(self, h: Array) -> float:
        """The expectation of a function of Y, from its values at the nodes."""
        return float(self.p @ h)


@dataclass(frozen=True, eq=False)
class PreprocessedLaw(Law):
    """The law, with both preprocessing functions at its nodes."""

    z_l: Array  # Z_L = T_L(Y)
    z_s: Array  # Z_s = T_s(Y)
    tau: float  # the supremum of T_s


def optimal_t_linear(m1: Array) -> Array:
    """The T_L with the largest overlap, by Cauchy-Schwarz. It is what y says about G itself."""
    return m1


def optimal_t_spectral(m2: Array) -> Array:
    """The T_s with the largest overlap (Luo, Alghamdi and Lu 2019). It is what y says about the size of G."""
    return 1 - 1 / m2
