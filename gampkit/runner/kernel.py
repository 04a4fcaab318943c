"""The kernel in which `gampkit reproduce` runs a notebook."""

import contextlib
import os
import tempfile
import time
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from ..companion.progress import TERMINAL

SOCKETS = "/tmp"  # and not TMPDIR, since a socket's path may have only about 100 characters
FREED = "ignore:resource_tracker"  # its warning that it frees what a killed kernel held, as it is meant to
GRACE_SECONDS, POLL_SECONDS = 3, 0.02


class OwnKernel(AsyncKernelManager):
    """Always this Python, whichever kernels the user has installed; on private sockets if it can be."""

    def __init__(self, **options: Any) -> None:
        if os.name == "posix":
            self._sockets = tempfile.TemporaryDirectory(dir=SOCKETS)
            options |= {"transport": "ipc", "ip": os.path.join(self._sockets.name, "kernel")}
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        ignored = ",".join(filter(None, [os.environ.get("PYTHONWARNINGS"), FREED]))
        options["env"] = os.environ | {"PYTHONWARNINGS": ignored}
        if TERMINAL in os.environ:
            options["pass_fds"] = [int(os.environ[TERMINAL])]
        await super().start_kernel(**options)

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """At once, but for the child that frees the workers' semaphores: it ignores a request to end."""
        kernel = psutil.Process(self.provisioner.pid)  # type: ignore[union-attr]
        children = kernel.children(recursive=True)
        kernel.kill()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.terminate()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                while child.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(POLL_SECONDS)
        await super().shutdown_kernel(now=True, restart=restart)
