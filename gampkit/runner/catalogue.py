"""Which notebooks there are, what parameters they declare and what they write."""

import ast
import json
import re
from pathlib import Path
from typing import Any

from .variables import assignments

_PACKAGE = Path(__file__).parents[1]
# A wheel has the notebooks inside the package; a checkout has them beside it.
PACKAGED = next(filter(Path.is_dir, (_PACKAGE / "notebooks", _PACKAGE.parent / "notebooks")), _PACKAGE)


class Notebook:
    """What a notebook's file says of it, read without running it."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.defaults: dict[str, Any] = {}
        try:
            content = json.loads(path.read_text(encoding="utf-8"))
            sources = ["".join(cell["source"]) for cell in content["cells"]]
            for cell, source in zip(content["cells"], sources, strict=True):
                if "parameters" in cell["metadata"].get("tags", []):
                    self.defaults |= {
                        name: ast.literal_eval(node) for name, node in assignments(source).items()
                    }
        except (KeyError, TypeError, SyntaxError, ValueError) as error:
            raise ValueError(
                f"{path} is not a notebook with plain values as its parameters: {error}"
            ) from None
        self.quick: dict[str, Any] = content["metadata"].get("gampkit", {}).get("quick", {})
        self.title = "".join(sources[:1]).partition("\n")[0].lstrip("# ")
        self.writes: list[str] = list(
            dict.fromkeys(re.findall(r"""\.save\(\s*["']([\w-]+)["']""", "\n".join(sources)))
        )
        self.has_run = any(re.search(r"\bRun\(", source) for source in sources)


def available() -> list[Notebook]:
    """The numbered notebooks. One in ./notebooks wins over the packaged one of that name."""
    paths = {
        path.stem: path for folder in (PACKAGED, Path("notebooks")) for path in folder.glob("[0-9]*.ipynb")
    }
    return [Notebook(paths[name]) for name in sorted(paths)]


def find(wanted: str) -> Notebook:
    """The notebook with this path, name or number."""
    for path in Path(wanted), Path("notebooks", wanted.removesuffix(".ipynb") + ".ipynb"):
        if path.is_file():
            return Notebook(path)
    notebooks = available()
    for notebook in notebooks:
        number, _, words = notebook.name.partition("_")
        if wanted.removesuffix(".ipynb") in (notebook.name, words, number, number.lstrip("0")):
            return notebook
    raise ValueError(
        f"there is no notebook {wanted!r}; there are {', '.join(each.name for each in notebooks)}"
    )
