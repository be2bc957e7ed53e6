"""Headless Chromium, through the WebDriver protocol of a driver that we start on 127.0.0.1."""

import base64
import http.client
import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = [
    "--headless",
    "--no-sandbox",  # containers lack what the sandbox needs, and only our own files are opened
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",  # so the browser can reach no host at all
    "--remote-debugging-pipe",
    "--window-size=1280,860",
]
KEYS = {
    "Space": "\ue00d",
    "PageUp": "\ue00e",
    "PageDown": "\ue00f",
    "End": "\ue010",
    "Home": "\ue011",
    "Left": "\ue012",
    "Right": "\ue014",
}


class Browser:
    def __init__(self, port):
        self._port, self._root = port, "/session"
        options = {
            "goog:chromeOptions": {"binary": CHROMIUM, "args": FLAGS},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        self._root += "/" + self.send("", capabilities={"alwaysMatch": options})["sessionId"]

    def send(self, command, method="POST", **body):
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=300)) as link:
            link.request(method, self._root + command, json.dumps(body) if body else None)
            response = link.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def open(self, path):
        self.complaints()
        self.send("/url", url=path.resolve().as_uri())

    def evaluate(self, expression, *arguments):
        return self.send("/execute/sync", script=f"return {expression}", args=arguments)

    def text(self, name):
        """What a reader sees in the element with this id: nothing, if it is hidden."""
        script = "(e => e.checkVisibility() ? e.innerText : '')(document.getElementById(%r))"
        return self.evaluate(script % name)

    def press(self, *keys):
        strokes = [{"type": way, "value": KEYS[k]} for k in keys for way in ("keyDown", "keyUp")]
        self.send("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def click(self, name, across=0.5):
        box = self.evaluate("document.getElementById(arguments[0]).getBoundingClientRect()", name)
        x, y = round(box["x"] + across * box["width"]), round(box["y"] + box["height"] / 2)
        moves = [{"type": "pointerMove", "x": x, "y": y, "duration": 0}]
        moves += [{"type": way, "button": 0} for way in ("pointerDown", "pointerUp")]
        self.send("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def complaints(self):
        """What the console has logged since the last call: errors and breaches of the policy."""
        return [entry["message"] for entry in self.send("/se/log", type="browser")]

    def screenshot(self):
        return base64.b64decode(self.send("/screenshot", "GET"))


@contextmanager
def open_browser():
    with subprocess.Popen([DRIVER, "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            lines = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(int(next(filter(None, lines))[1]))
            try:
                yield browser
            finally:
                browser.send("", "DELETE")
        finally:
            driver.terminate()
