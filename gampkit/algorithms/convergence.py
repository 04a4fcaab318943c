"""How a solver says that it stopped short."""

import warnings


class ConvergenceWarning(UserWarning):
    """A solver stopped short. Its result has `converged` False, and its `message` says why.

    Examples
    --------
    >>> import warnings
    >>> data = gk.simulate(gk.LinkChannel("abs(g)"), d=200, delta=3, rng=0)
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", gk.ConvergenceWarning)
    ...     gk.spectral_estimator(data.A, np.tanh(data.y), max_steps=3).converged
    False
    """


def warn_unless(converged: bool, message: str) -> None:
    """Warn at the line that called the public function which calls this."""
    if not converged:
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
