"""Report the HTTP status of each URL in the comma-separated argument urls."""

import json
import signal
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

SECONDS = 5


def give_up(_signal: int, _frame: object) -> None:
    raise TimeoutError(f"no answer in {SECONDS} s")


def status_of(url: str) -> int:
    """Follows no redirect: claw has judged this URL, and not where it points."""
    parts = urlsplit(url if "://" in url else "http://" + url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("not an http or https URL")
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    connection = kind(parts.hostname, parts.port or kind.default_port)
    try:
        connection.request("GET", (parts.path or "/") + ("?" + parts.query if parts.query else ""))
        return connection.getresponse().status
    finally:
        connection.close()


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
