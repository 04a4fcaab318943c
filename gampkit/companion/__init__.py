"""What compares the algorithms with the theory: sweeps, limit checks, experiments, and plots."""


def __getattr__(name: str) -> object:
    if name == "datafile":  # the first import of a copied-out notebook that reads data
        from . import notebook

        return notebook.datafile
    raise AttributeError(name)
