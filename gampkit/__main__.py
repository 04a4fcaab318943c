"""`python -m gampkit` is the `gampkit` command."""

from .runner.cli import main

main()
