"""A small notebook, as a user might write one."""

import nbformat

START = """
import os, time, pathlib, pandas as pd
from gampkit.companion import checks
from gampkit.companion.parallel import Job, run_jobs
from gampkit.runner.notebook import Run
run = Run("own")
"""


def write_notebook(path, *cells, tags=("parameters",)):
    parameters = nbformat.v4.new_code_cell('output_dir = ""\nvalue = 1', metadata={"tags": list(tags)})
    metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python"}}
    cells = [parameters, *map(nbformat.v4.new_code_cell, (START, *cells))]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
