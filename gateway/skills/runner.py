"""Lists or calls the Python functions of a skill. It reads one request on stdin, and prints one JSON value."""

import json
import os
import sys
from types import ModuleType, SimpleNamespace

TYPE_CHECKING = False  # typing takes longer to import than most calls take
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Function = Callable[..., Any]

tools: "dict[str, tuple[Function, dict[str, Any]]]" = {}


class ToolContext(SimpleNamespace):
    def get_secret(self, name: str) -> str:
        if name not in self.secrets:
            raise KeyError(f"the secret {name} is not bound to this skill; add it under secrets in claw.yaml")
        return os.environ[name]


def tool(name: "Any" = None, description: str = "", params: "Any" = None, **_others: object) -> "Any":
    def register(function: "Function") -> "Function":
        tools[name if isinstance(name, str) else function.__name__] = function, {"description": description, "params": params or {}}
        return function

    return register(name) if callable(name) else register


def plugin_event(event: "Any" = None, **_others: object) -> "Any":
    """claw sends no events."""
    return event if callable(event) else lambda function: function


def load(folder: str, entry: str, has_methods: bool) -> None:
    openclaw, types = ModuleType("openclaw"), ModuleType("openclaw.types")
    vars(types).update(ToolContext=ToolContext)
    vars(openclaw).update(tool=tool, plugin_event=plugin_event, types=types, ToolContext=ToolContext)
    sys.modules.update({"openclaw": openclaw, "openclaw.types": types})
    sys.path[0] = folder
    if has_methods:
        for name, function in __import__("methods").METHODS.items():
            tools[name] = function, {}
        return
    from importlib.machinery import SourceFileLoader

    path = os.path.join(folder, entry)
    sys.path.insert(0, os.path.dirname(path))
    module = sys.modules["skill"] = ModuleType("skill")
    vars(module).update(__file__=path, __package__="skill", __path__=[os.path.dirname(path)])
    SourceFileLoader("skill", path).exec_module(module)


def answer(request: "dict[str, Any]") -> object:
    load(request["folder"], request["entry"], request["methods"])
    if "tool" not in request:
        return [{**about, "name": name, "description": about.get("description") or (function.__doc__ or "").strip()} for name, (function, about) in tools.items()]
    function, args = tools[request["tool"]][0], request["args"]
    result = function(args) if request["methods"] else function(ToolContext(**request["context"]), **args)
    if hasattr(result, "__await__"):
        import asyncio

        result = asyncio.run(result)
    return result


def explain(error: Exception, folder: str) -> str:
    """Names the last line of the skill's own that the error passed through."""
    place, frame = "", error.__traceback__
    while frame:
        if frame.tb_frame.f_code.co_filename.startswith(folder):
            place = f"{frame.tb_frame.f_code.co_filename}:{frame.tb_lineno}: "
        frame = frame.tb_next
    if isinstance(error, SyntaxError):
        place = f"{error.filename}:{error.lineno}: "
    return " ".join(f"{place}{type(error).__name__}: {error}".split())


def main() -> None:
    request = json.load(sys.stdin)
    # What the skill prints is its log.
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        text = json.dumps(answer(request), default=str, allow_nan=False)
    except Exception as error:  # noqa: BLE001
        sys.exit(explain(error, request["folder"]))
    with out:
        out.write(text)


main()
