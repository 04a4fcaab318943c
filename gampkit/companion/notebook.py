"""Tells the owner of a notebook that was copied out of release 0.1 what to do."""


def __getattr__(name: str) -> object:
    if name in ("Run", "datafile"):
        raise ImportError(
            "this notebook was copied from gampkit 0.1, and uses parts that have moved. Run `gampkit copy "
            "new_notebooks`, and carry your changes over to the copy there: CHANGELOG.md lists what moved. "
            "If you changed nothing, delete this one, and `gampkit reproduce` runs the packaged notebook"
        )
    raise AttributeError(name)
