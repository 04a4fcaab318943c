"""`python -m gampkit` is the `gampkit` command."""

from .companion.cli import main

main()
