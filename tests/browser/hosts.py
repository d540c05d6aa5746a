"""Starts a real Jupyter server on 127.0.0.1 and drives its pages in Chromium."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path
from urllib.parse import urlparse

import nbformat

ROOT = Path(__file__).parents[2]
NO_CHROMIUM = (
    "no Chromium found: install it (Debian: apt install chromium; macOS: Google Chrome), "
    "or set PDLIME_CHROMIUM to the browser's path"
)
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SETTINGS = {
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false"},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
_EXECUTE = f"""async (code) => {{
    const future = {KERNEL}.requestExecute({{code}});
    let out = "";
    future.onIOPub = (m) => {{ if (m.header.msg_type === "stream") out += m.content.text; }};
    const reply = (await future.done).content;
    return {{out, error: reply.status === "ok" ? null : `${{reply.ename}}: ${{reply.evalue}}`}};
}}"""


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
    mac = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    setting = os.environ.get("PDLIME_CHROMIUM")
    return next(filter(None, map(shutil.which, [setting] if setting else [*names, mac])), None)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=[*_FLAGS, "--no-first-run"]
        )
        yield browser
        browser.close()


class Tab:
    """A page that records console errors, and blocks and records outside requests."""

    def __init__(self, browser, *, width=1440, height=800, **options):
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.context.set_default_timeout(60_000)
        self.page = self.context.new_page()
        self.errors, self.outside = [], []
        self.page.on("console", lambda m: m.type == "error" and self.errors.append(m.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.context.route(self._is_outside, self._block)

    @staticmethod
    def _is_outside(url):
        return urlparse(url).scheme.startswith("http") and urlparse(url).hostname != "127.0.0.1"

    def _block(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def command(self, name, arguments=None):
        script = "async ([name, args]) => { await window.jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments or {}])

    def run_all(self):
        self.page.wait_for_function(
            f"{KERNEL}?.connectionStatus === 'connected' && {KERNEL}.status === 'idle'"
        )
        self.errors.clear()  # Nothing of ours has run yet; these are the host's own.
        self.command("notebook:run-all-cells")
        failed = self.page.locator(".jp-OutputArea-output:has-text('Traceback')")
        assert not failed.count(), failed.first.inner_text()

    def run(self, code):
        """Run code in the notebook's kernel, and return what it prints."""
        reply = self.page.evaluate(_EXECUTE, code)
        assert reply["error"] is None, reply["error"]
        return reply["out"]

    def value(self, expression):
        return json.loads(self.run(f"import json; print(json.dumps({expression}))"))

    def until(self, expression, seconds=30):
        """Wait for a Python expression to hold: the browser's messages take a moment."""
        deadline = time.monotonic() + seconds
        while not self.value(f"bool({expression})"):
            assert time.monotonic() < deadline, f"never true: {expression}"
            self.page.wait_for_timeout(50)

    def theme(self, name):
        """Switch JupyterLab to "Light" or "Dark". The server remembers it."""
        self.command("apputils:change-theme", {"theme": f"JupyterLab {name}"})
        self.page.wait_for_selector(
            f"body[data-jp-theme-name='JupyterLab {name}']", state="attached"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def close(self):
        with contextlib.suppress(Exception):
            self.page.evaluate(f"async () => {{ await {KERNEL}?.shutdown() }}")
        self.context.close()


class Server:
    """JupyterLab ("lab"), Notebook 7 ("notebook") or Voilà ("voila"), with private settings."""

    def __init__(self, folder, host="lab"):
        self.folder, self.host, self.token = Path(folder), host, uuid.uuid4().hex
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        private = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        environment = {name: str(self.folder / f".{name.lower()}") for name in private}
        for plugin, settings in _SETTINGS.items():
            path = Path(
                environment[private[0]], "lab/user-settings", f"{plugin}.jupyterlab-settings"
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(settings))
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *self._arguments(port)],
                cwd=self.folder,
                env={**os.environ, **environment, "PYTHONPATH": str(ROOT)},
                stdout=log,
                stderr=log,
            )
        self._wait()

    def _arguments(self, port):
        if self.host == "voila":
            return ["voila", "--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}"]
        module, app = {
            "lab": ("jupyterlab", "LabApp"),
            "notebook": ("notebook", "JupyterNotebookApp"),
        }[self.host]
        return [
            module,
            "--no-browser",
            "--ip=127.0.0.1",
            f"--port={port}",
            f"--IdentityProvider.token={self.token}",
            f"--{app}.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            *["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
        ]

    def _wait(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(600):
            with contextlib.suppress(OSError):
                direct.open(
                    f"{self.url}/{'' if self.host == 'voila' else 'api'}", timeout=5
                ).close()
                return
            if self.process.poll() is not None:
                break
            time.sleep(0.1)
        self.stop()
        raise RuntimeError((self.folder / "server.log").read_text())

    def write(self, *cells):
        """Save a notebook of code cells, and return its name."""
        name = f"{uuid.uuid4().hex[:8]}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
        notebook.cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(notebook, self.folder / name)
        return name

    def open(self, tab, name):
        path = {
            "lab": f"lab/workspaces/{uuid.uuid4().hex[:8]}/tree",
            "notebook": "notebooks",
            "voila": "voila/render",
        }[self.host]
        tab.page.goto(f"{self.url}/{path}/{name}?token={self.token}")
        if self.host == "lab":
            tab.page.wait_for_selector(".jp-Notebook .jp-Cell")
            tab.page.evaluate(
                "window.jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())"
            )
        return tab

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
