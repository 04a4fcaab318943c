"""The `gampkit` command."""

import argparse
import os
import shutil
import signal
import sys
from pathlib import Path

from . import catalogue


def main() -> None:
    parser = argparse.ArgumentParser(prog="gampkit", description="Run the notebooks of gampkit.")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("reproduce", help="run notebooks, and write their figures and checks")
    run.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="a name, number or path (default: all)")
    run.add_argument("--quick", action="store_true", help="use small parameters")
    run.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="set a parameter"
    )
    run.add_argument(
        "--output", type=Path, metavar="DIR", help="where to write (default: figures/ or under build/)"
    )
    run.add_argument(
        "--jobs", type=int, metavar="N", help="the most workers to run (default: one for each core)"
    )
    run.add_argument("--scheduler", metavar="ADDRESS", help="run the trials on this Dask scheduler")
    commands.add_parser("list", help="show the notebooks, their parameters and what each writes")
    commands.add_parser("copy", help="copy the notebooks out for editing").add_argument(
        "dir", type=Path, metavar="DIR"
    )

    # argparse takes a value such as -abs(g) for an option, unless a space comes first.
    words = sys.argv[1:]
    words = [
        f" {word}" if i > 1 and words[i - 2] == "-p" and word[:1] == "-" else word
        for i, word in enumerate(words)
    ]
    args = parser.parse_args(words)
    try:
        if args.command == "list":
            _list()
        elif args.command == "copy":
            _copy(args.dir)
        else:
            sys.exit(_reproduce(args))
    except (ValueError, OSError) as error:
        parser.exit(2, f"gampkit: {error}\n")


def _reproduce(args: argparse.Namespace) -> str | None:
    from .reproduce import Request, reproduce  # papermill is slow to import, and `list` does without

    if args.jobs is not None and args.jobs < 1:
        raise ValueError(f"--jobs must be at least 1, not {args.jobs}")
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, signal.default_int_handler)
    request = Request(
        notebooks=args.notebooks,
        quick=args.quick,
        parameters={name: value.strip() for name, value in args.p},
        output=args.output,
        jobs=args.jobs,
        scheduler=args.scheduler,
    )
    try:
        return "\n".join(reproduce(request)) or None
    except KeyboardInterrupt:
        return "gampkit: interrupted; the files of earlier runs are whole"


def _list() -> None:
    for notebook in catalogue.available():
        print(f"{notebook.name}: {notebook.title}")
        for name, value in notebook.defaults.items():
            print(f"    {name} = {value!r}")
        print(f"    writes {', '.join(notebook.writes)}\n")


def _copy(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for source in sorted(catalogue.PACKAGED.glob("*.ipynb")):
        target = folder / source.name
        if os.path.lexists(target):
            print(f"kept {target}, which is already there")
        else:
            shutil.copyfile(source, target)
            print(f"wrote {target}")
