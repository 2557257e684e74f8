"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess

from harness import until

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
PROGRAMS = [shutil.which(name) for name in ("chromium", "chromedriver")]


def request(port, path, body=None, method="GET", **headers):
    """The status and text of a reply from this machine."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


class Browser:
    def __init__(self, folder):
        log, self.session = folder / "chromedriver.log", "/session"
        with log.open("w") as output:
            self.driver = subprocess.Popen([PROGRAMS[1], "--port=0"], stdout=output, stderr=output)
        try:
            self.port = int(until(lambda: re.search(r"successfully on port (\d+)\.", log.read_text()))[1])
            options = {"binary": PROGRAMS[0], "args": [*FLAGS, f"--user-data-dir={folder / 'profile'}"]}
            wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}}
            self.session += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]
        except BaseException:
            self.driver.kill()
            raise
        self.resize(1440, 900)

    def call(self, path, method="POST", **body):
        status, text = request(self.port, self.session + path, json.dumps(body) if method == "POST" else None, method)
        assert status == 200, text
        return json.loads(text)["value"]

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=metrics)

    def open(self, url):
        self.call("/url", url=url)

    def run(self, script, *arguments):
        return self.call("/execute/sync", script=script, args=arguments)

    def text(self, selector):
        """What a person sees there, so nothing if it is hidden."""
        script = "const found = document.querySelector(arguments[0]); return found.checkVisibility() && found.innerText"
        return " ".join((self.run(script, selector) or "").split())

    def click(self, selector):
        [element] = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/click")

    def errors(self):
        """The console's errors since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("/screenshot", "GET")))

    def close(self):
        try:
            self.call("", "DELETE")
        finally:
            self.driver.kill()
            self.driver.wait()
