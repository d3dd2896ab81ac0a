"""A skill that tries what its argument says, and reports what became of it."""

import ctypes
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request


def fetch(url):
    try:
        return urllib.request.urlopen(url, timeout=20).read().decode()
    except urllib.error.HTTPError as error:
        return error.read().decode()


def tunnel(address):
    with socket.create_connection(("127.0.0.1", 3128)) as proxy:
        proxy.sendall(f"CONNECT {address} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n".encode())
        return proxy.makefile().read()


def keyring():
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(250 if os.uname().machine == "x86_64" else 219, 0, -4, 1) < 0:
        raise OSError(ctypes.get_errno(), "keyctl")


def linger(mark):
    subprocess.Popen(["sh", "-c", f"sleep 60; : {mark}"], start_new_session=True)
    time.sleep(60)


try:
    result = eval(json.load(sys.stdin)["expression"])
except (OSError, MemoryError) as error:
    result = f"refused: {error!r}"
print(json.dumps(str(result)))
