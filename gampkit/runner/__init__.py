"""Plumbing: the `gampkit` command, a notebook's parameters and run, output folders and data files."""
