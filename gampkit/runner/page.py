"""An executed notebook as a Markdown page, which reads the same on GitHub and in JupyterLab."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SHOWN = "gampkit"  # in an output's metadata: the saved figure that it shows, or "" if the page leaves it out
TOLD = "gampkit_told"  # in the metadata of an output that the terminal shows too
INTRODUCTION = "*This page is a run of the notebook `{name}`. The [gallery](README.md) leads to the others.*"

_MATHEMATICS = r"`[^`]*`|(\$\$.+?\$\$|\$.+?\$)"
_PLAIN_TEX = {  # Markdown takes a backslash before a sign for an escape, and * _ < > for its own
    r"\\\\": r"\\cr ",
    r"\\[,;]": r"\\thinspace ",
    r"\\\|": r"\\Vert ",
    r"\*": r"\\ast ",
    r"(?<=\W)_|_(?=\W)": " _ ",
    "<": r"\\lt ",
    ">": r"\\gt ",
    r" +(?=\$)": "",
}


def page(executed: Path) -> str:
    """Its text, code and results. Figures are links to the files beside the page."""
    blocks = [block for cell in _cells(executed) for block in _blocks(cell) if block]
    return "\n\n".join([INTRODUCTION.format(name=executed.name), *blocks]) + "\n"


def told(executed: Path) -> list[str]:
    outputs = [output for cell in _cells(executed) for output in cell.get("outputs", [])]
    return [output.data["text/plain"] for output in outputs if TOLD in output.get("metadata", {})]


def portable(markdown: str) -> str:
    """The same text, with mathematics that no Markdown reader will take apart before it is typeset."""

    def respell(found: re.Match) -> str:
        tex = found[0]
        for sign, word in _PLAIN_TEX.items() if found[1] else []:
            tex = re.sub(sign, word, tex)
        return tex

    return re.sub(_MATHEMATICS, respell, markdown, flags=re.DOTALL)


def _cells(executed: Path) -> list:
    import nbformat  # which can take seconds, and no kernel needs it

    return nbformat.read(executed, 4).cells


def _blocks(cell: Any) -> Iterator[str]:
    tags = cell.metadata.get("tags", [])
    if cell.cell_type == "markdown":
        yield "" if "papermill-error-cell-tag" in tags else portable(cell.source)
    elif "injected-parameters" in tags:
        lines = [line for line in cell.source.splitlines()[1:] if not line.startswith("output_dir =")]
        yield "This run set:\n\n" + _fenced("\n".join(lines), "python") if lines else ""
    elif cell.cell_type == "code":
        yield _fenced(cell.source, "python")
        yield from map(_output, cell.outputs)


def _output(output: Any) -> str:
    if output.output_type == "stream":
        return _fenced(output.text)
    if output.output_type == "error":
        return _fenced(f"{output.ename}: {output.evalue}")
    if SHOWN in output.metadata:
        name = output.metadata[SHOWN]
        return f"![{name}]({name}.png)" if name else ""
    if "text/markdown" in output.data:
        return portable(output.data["text/markdown"])
    if "text/html" in output.data:  # a table, whose style GitHub would print as text
        return re.sub(r"<style.*?</style>\n", "", output.data["text/html"], flags=re.DOTALL)
    return _fenced(output.data.get("text/plain", ""))


def _fenced(text: str, language: str = "text") -> str:
    return f"```{language}\n{text.rstrip()}\n```"
