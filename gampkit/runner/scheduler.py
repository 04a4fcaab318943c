"""How the runner tells a notebook where its trials and files go, and the connection to a Dask scheduler."""

from typing import Any

JOBS, SCHEDULER = "GAMPKIT_JOBS", "GAMPKIT_SCHEDULER"
DESTINATION = "GAMPKIT_DESTINATION"  # the folder to which the runner will move what the notebook saves
TIMEOUT = 4  # seconds: a scheduler that is up answers at once


def connect(address: str) -> Any:
    """A Dask client, or within seconds an error that says why not."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('a scheduler needs Dask: in the checkout, run pip install ".[dask]"') from None
    try:
        return Client(address, timeout=TIMEOUT)
    except (OSError, ValueError) as error:
        raise ValueError(f"no Dask scheduler answers at {address}: {error}") from None
