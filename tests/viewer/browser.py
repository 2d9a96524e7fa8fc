"""Drives Debian's headless Chromium over the DevTools protocol, on a pair of pipes."""

import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = "chromium-headless-shell"
CTRL, SHIFT = 2, 8
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9}

# Both kinds of page have `opened`, and mark what they have yet to draw as busy.
DRAWN = """(async () => {
  await opened;
  do await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
  while ([...document.querySelectorAll('[aria-busy="true"]')].some(busy => busy.checkVisibility()));
})()"""


class Browser:
    """One tab. `requests` and `errors` are those of the page that was opened last."""

    def __init__(self, width: int = 1280, height: int = 800) -> None:
        self.requests: list[str] = []
        self.errors: list[str] = []
        self._is_loaded = False
        self._last_id = 0
        self._session: dict[str, str] = {}
        self._unread = b""
        self._home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium's sandbox refuses to run as root, and in most containers. No name resolves.
        flags = ["--remote-debugging-pipe", "--no-sandbox", "--no-zygote", "--disable-gpu", "--disable-dev-shm-usage",
                 "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self._home.name}"]
        environment = {"PATH": os.environ["PATH"], "HOME": self._home.name,
                       "DBUS_SYSTEM_BUS_ADDRESS": "disabled:", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        on_its_descriptors = 'exec "$@" 3<&0 4>&1 </dev/null >"$HOME/log" 2>&1'
        self._process = subprocess.Popen(["sh", "-c", on_its_descriptors, "sh", PROGRAM, *flags],
                                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=environment)
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def close(self) -> None:
        with self._process:  # It exits when its pipe closes.
            pass
        self._home.cleanup()

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            more = self._process.stdout.read(1 << 20)
            if not more:
                raise EOFError(f"{PROGRAM} has exited: {Path(self._home.name, 'log').read_text()}")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        method, parameters = message.get("method"), message.get("params")
        if method == "Page.loadEventFired":
            self._is_loaded = True
        elif method == "Network.requestWillBeSent":
            self.requests.append(parameters["request"]["url"])
        elif method == "Runtime.exceptionThrown":
            self.errors.append(json.dumps(parameters["exceptionDetails"]))
        elif method == "Log.entryAdded" and parameters["entry"]["level"] == "error":
            self.errors.append(parameters["entry"]["text"])
        elif method == "Inspector.targetCrashed":
            raise EOFError("the page has crashed")
        return message

    def call(self, method: str, **parameters: object) -> Any:
        assert self._process.stdin
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._last_id:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["result"].get("description", expression))
        return reply["result"].get("value")

    def load(self, url: str) -> None:
        # The query makes it a new document, even if only the fragment differs from the last one's.
        address, _, fragment = url.partition("#")
        self._is_loaded = False
        self.requests, self.errors = [], []
        self.call("Page.navigate", url=f"{address}?{self._last_id}#{fragment}")
        while not self._is_loaded:
            self._receive()

    def open(self, page: Path, view: str = "") -> None:
        self.load(f"{page.resolve().as_uri()}#{view}")
        self.settle()

    def settle(self) -> None:
        self.evaluate(DRAWN)

    def text(self, selector: str) -> str:
        return str(self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent"))

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"))

    def box(self, selector: str) -> dict[str, float]:
        """Its left, top, right, bottom, width and height."""
        return dict(self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"))

    def _mouse(self, kind: str, x: float, y: float, **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def hover(self, x: float, y: float) -> None:
        self._mouse("mouseMoved", x, y)

    def click_at(self, x: float, y: float, modifiers: int = 0) -> None:
        for kind in ("mousePressed", "mouseReleased"):
            self._mouse(kind, x, y, button="left", clickCount=1, modifiers=modifiers)
        self.settle()

    def click(self, selector: str) -> None:
        box = self.box(selector)
        self.click_at(box["left"] + box["width"] / 2, box["top"] + box["height"] / 2)

    def drag(self, start: float, end: float, y: float) -> None:
        self._mouse("mousePressed", start, y, button="left", clickCount=1)
        self._mouse("mouseMoved", end, y, button="left", buttons=1)
        self._mouse("mouseReleased", end, y, button="left", clickCount=1)
        self.settle()

    def press(self, *keys: str, modifiers: int = 0) -> None:
        """Keys have the names of KeyboardEvent.key."""
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text, modifiers=modifiers,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, modifiers=modifiers)
            self.settle()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
