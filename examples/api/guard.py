"""Guard a Python agent's own tools through claw's API.

claw serve &
CLAW_TOKEN=$(claw token create my-agent) python3 examples/api/guard.py README.md
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from urllib.request import Request, urlopen

GATEWAY = os.environ.get("CLAW_URL", "http://127.0.0.1:7717")


def guarded(tool: Callable[..., str]) -> Callable[..., str]:
    """Runs a tool only on an allow. Any error raises, so nothing runs then either."""

    def run(**args: object) -> str:
        call = {"tool": tool.__name__, "args": args, "cwd": os.getcwd(), "wait": "60s"}
        request = Request(GATEWAY + "/v1/decide", json.dumps(call).encode(), {"Authorization": "Bearer " + os.environ["CLAW_TOKEN"]})
        with urlopen(request, timeout=70) as response:
            verdict = json.load(response)
        return tool(**args) if verdict["decision"] == "allow" else f"Not run: {verdict['reason']}"

    return run


@guarded
def read_file(path: str) -> str:
    return Path(path).read_text()


if __name__ == "__main__":
    print(read_file(path=sys.argv[1]))
