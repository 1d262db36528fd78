"""What `aura import langgraph` runs."""

import functools
import importlib
import json
import sys
import traceback
from pathlib import Path
from types import ModuleType

from . import ExtractError, describe


def main(target: str, output: str, facts: str | None = None) -> None:
    """Writes the document of `MODULE:GRAPH` to the file `output`."""
    try:
        location, _, attribute = target.rpartition(":")
        if not location or not attribute:
            raise ExtractError("name the graph as MODULE:GRAPH, such as `app.agent:graph` or `agent.py:graph`")
        module = _import(location)
        try:
            graph = functools.reduce(getattr, attribute.split("."), module)
        except AttributeError as error:
            raise ExtractError(str(error)) from None
        beside = Path(module.__file__ or "module").with_suffix(".facts.toml")
        document = describe(graph, module.__name__.rpartition(".")[2], facts or (beside if beside.exists() else None))
    except ExtractError as error:
        sys.exit(f"error: {error}")
    Path(output).write_text(json.dumps(document), encoding="utf-8")


def _import(location: str) -> ModuleType:
    if location.endswith(".py"):
        path = Path(location).resolve()
        if not path.is_file():
            raise ExtractError(f"there is no file `{location}`")
        root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
        sys.path.insert(0, str(root))
        location = ".".join(path.with_suffix("").relative_to(root).parts).removesuffix(".__init__")
    try:
        return importlib.import_module(location)
    except ModuleNotFoundError as error:
        raise ExtractError(f"{error} for {sys.executable}: check the name, or give `--python`") from None
    except Exception:  # noqa: BLE001 - the module's own code can raise anything
        raise ExtractError(f"importing `{location}` failed:\n{traceback.format_exc(limit=-3).rstrip()}") from None
