"""Report the HTTP status of each URL in the comma-separated argument urls."""

import json
import signal
import sys
from http.client import HTTPException
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler

SECONDS = 5


def give_up(_signal: int, _frame: object) -> None:
    raise TimeoutError(f"no answer in {SECONDS} s")


def status_of(url: str) -> int:
    """Follows no redirect. The sandbox's proxy marks the answers that are its own."""
    url = url if "://" in url else "http://" + url
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("not an http or https URL")
    opener = OpenerDirector()
    for handler in ProxyHandler(), HTTPHandler(), HTTPSHandler():
        opener.add_handler(handler)
    with opener.open(url) as response:
        if response.headers["Claw-Error"]:
            raise OSError(response.read().decode())
        return int(response.status)


def check(url: str) -> dict[str, object]:
    signal.alarm(SECONDS)  # a socket time-out would start again with each byte
    try:
        status = status_of(url)
        return {"url": url, "status": status, "ok": status < 400}
    except (OSError, ValueError, HTTPException) as error:
        return {"url": url, "status": None, "ok": False, "error": str(error)}
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, give_up)
    urls = [url.strip() for url in json.load(sys.stdin)["urls"].split(",")]
    json.dump([check(url) for url in urls if url], sys.stdout)
