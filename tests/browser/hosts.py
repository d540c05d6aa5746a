"""Starts a real notebook server on 127.0.0.1 and drives its pages in a browser."""

import contextlib
import functools
import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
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
_READY = f"{KERNEL}?.connectionStatus === 'connected' && {KERNEL}.status === 'idle'"
_EXECUTE = f"""async (code) => {{
    const future = {KERNEL}.requestExecute({{code}});
    let out = "";
    future.onIOPub = (m) => {{ if (m.header.msg_type === "stream") out += m.content.text; }};
    const reply = (await future.done).content;
    return {{out, error: reply.status === "ok" ? null : `${{reply.ename}}: ${{reply.evalue}}`}};
}}"""

_EXECUTE_CLASSIC = """(code) => new Promise((resolve) => {
    let [out, error] = ["", null];
    const output = ({content: c}) => {
        out += c.text ?? "";
        if (c.ename) error = `${c.ename}: ${c.evalue}`;
    };
    const status = ({content}) => content.execution_state === "idle" && resolve({out, error});
    Jupyter.notebook.kernel.execute(code, {iopub: {output, status}});
})"""
_REPLACE_CELLS = """(sources) => {
    const { sharedModel } = jupyterapp.shell.currentWidget.model;
    jupyterapp.shell.collapseLeft();
    sharedModel.deleteCellRange(0, sharedModel.cells.length);
    sharedModel.insertCells(0, sources.map((source) => ({cell_type: "code", source})));
}"""
# Matplotlib would take a quarter of a kernel's time, as each check from Python ends a cell.
# test_without_a_kernel.py, the notebooks and the quickstart's hosts draw the real ones.
BLANK_PICTURES = """import pdlime_widgets.charts.html
pdlime_widgets.charts.html.picture = lambda charts, alt: '<img alt="">'"""
_FORGET = """import ipywidgets
def close_all():
    for comm in list(get_ipython().kernel.comm_manager.comms):
        widget = ipywidgets.widget_serialization["from_json"](f"IPY_MODEL_{comm}", None)
        if hasattr(widget, "link"):
            widget.close()
close_all()
%reset -f"""


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
    mac = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    setting = os.environ.get("PDLIME_CHROMIUM")
    return next(filter(None, map(shutil.which, [setting] if setting else [*names, mac])), None)


@contextlib.contextmanager
def browsers():
    """Yield a function that returns "chromium" or "firefox", which it starts on first use."""
    from playwright.sync_api import expect, sync_playwright

    @functools.cache
    def launch(name):
        if name == "chromium":
            flags = [*_FLAGS, "--no-first-run"]
            browser = playwright.chromium.launch(executable_path=find_chromium(), args=flags)
        elif path := shutil.which(os.environ.get("PDLIME_FIREFOX", "firefox")):
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            raise RuntimeError("No Firefox found: install it, or set PDLIME_FIREFOX to its path.")
        return stack.enter_context(contextlib.closing(browser))

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, contextlib.ExitStack() as stack:
        yield launch


@contextlib.contextmanager
def chromium():
    with browsers() as launch:
        yield launch("chromium")


class Tab:
    """A page that records console errors, and blocks and records outside requests."""

    execute, server = _EXECUTE, None

    def __init__(self, browser, *, width=1440, height=800, **options):
        self.size = {"width": width, "height": height}
        self.context = browser.new_context(viewport=self.size, **options)
        self.context.set_default_timeout(60_000)
        self.page = self.context.new_page()
        self.errors, self.outside = [], []
        self.page.on("console", self._note)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.context.route(self._is_outside, self._block)

    def _note(self, message):
        # Notebook 6's MathJax probes for a font at about:blank, at no fixed time.
        is_probe = "about:blank" in message.text + message.location["url"]
        if message.type == "error" and not is_probe:
            self.errors.append(message.text)

    @staticmethod
    def _is_outside(url):
        return urlparse(url).scheme.startswith("http") and urlparse(url).hostname != "127.0.0.1"

    def _block(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def expect_no_complaint(self):
        found, self.errors[:], self.outside[:] = self.errors + self.outside, [], []
        assert found == [], found

    def command(self, name, arguments=None):
        script = "async ([name, args]) => { await window.jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments or {}])

    def run_all(self):
        self.page.wait_for_function(_READY)
        self.errors.clear()  # Nothing of ours has run yet; these are the host's own.
        self.command("notebook:run-all-cells")
        failed = self.page.locator(".jp-OutputArea-output:has-text('Traceback')")
        assert not failed.count(), failed.first.inner_text()

    def run_instead(self, *cells):
        """Close the widgets, forget the variables, and run these cells in place of the old ones."""
        self.page.wait_for_function(_READY)
        self.run(_FORGET)
        self.page.evaluate(_REPLACE_CELLS, list(cells))
        self.page.set_viewport_size(self.size)
        self.run_all()

    def run(self, code):
        """Run code in the notebook's kernel, and return what it prints."""
        reply = self.page.evaluate(self.execute, code)
        assert reply["error"] is None, reply["error"]
        return reply["out"]

    def value(self, expression):
        return json.loads(self.run(f"import json; print(json.dumps({expression}))"))

    def until(self, expression, seconds=60):
        """Wait for a Python expression to hold: the browser's messages take a moment."""
        start = time.monotonic()
        while not self.value(f"bool({expression})"):
            waited = time.monotonic() - start
            assert waited < seconds, f"never true: {expression}"
            self.page.wait_for_timeout(min(100 + waited * 200, 1000))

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


class ClassicTab(Tab):
    execute = _EXECUTE_CLASSIC

    def run_all(self):
        kernel = "window.Jupyter?.notebook?.kernel"
        self.page.wait_for_function(f"{kernel}?.info_reply.status && {kernel}.widget_manager")
        self.errors.clear()
        self.page.evaluate("Jupyter.notebook.execute_all_cells()")
        self.run("pass")
        failed = self.page.locator(".output_error")
        assert not failed.count(), failed.first.inner_text()


class MarimoTab(Tab):
    execute = "(code) => runInKernel(code)"

    def run_all(self):
        """marimo runs the cells by itself, and the console's comes last."""
        self.page.wait_for_function("window.runInKernel", timeout=120_000)

    def theme(self, name):
        self.page.emulate_media(color_scheme=name.lower())
        self.page.wait_for_selector(f"body.{name.lower()}", state="attached")


class Server:
    """With private settings, one of: "lab", "notebook" (Notebook 7), "classic" (Notebook 6),
    "voila", "marimo edit" and "marimo run".
    """

    def __init__(self, folder, host="lab", python=sys.executable):
        self.folder, self.host, self.token = Path(folder), host, uuid.uuid4().hex
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        private = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        private += ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
        environment = {name: str(self.folder / f".{name.lower()}") for name in private}
        for plugin, settings in _SETTINGS.items():
            path = Path(
                environment[private[0]], "lab/user-settings", f"{plugin}.jupyterlab-settings"
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(settings))
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [python, "-m", *self._arguments(port)],
                cwd=self.folder,
                env={**os.environ, **environment, "PYTHONPATH": str(ROOT)},
                stdout=log,
                stderr=log,
            )
        self._wait()

    def _arguments(self, port):
        if self.host == "voila":
            return ["voila", "--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}"]
        as_root = ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        if self.host == "classic":
            local = ["--no-browser", "--ip=127.0.0.1", f"--port={port}"]
            return ["notebook", *local, f"--NotebookApp.token={self.token}", *as_root]
        if self.host.startswith("marimo"):
            settings = ["runtime.auto_instantiate=true", 'display.theme="system"']
            # Unless it watches the folder, `marimo run` serves only what was there at its start.
            own = (
                ["--skip-update-check"] if self.host == "marimo edit" else ["--watch", "--no-check"]
            )
            return [
                *self.host.split(),
                self.folder,
                *["--headless", "--host=127.0.0.1", f"--port={port}"],
                *["--token", f"--token-password={self.token}"],
                *(f"--config={setting}" for setting in settings),
                *own,
            ]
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
            *as_root,
        ]

    def _wait(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        path = {"voila": "", "marimo": "health"}.get(self.host.split()[0], "api")
        for _ in range(600):
            with contextlib.suppress(OSError):
                direct.open(f"{self.url}/{path}", timeout=5).close()
                return
            if self.process.poll() is not None:
                break
            time.sleep(0.1)
        self.stop()
        raise RuntimeError((self.folder / "server.log").read_text())

    def write(self, *cells):
        """Save a notebook of code cells, and return its name."""
        if self.host.startswith("marimo"):
            return self._write_marimo(*cells)
        name = f"{uuid.uuid4().hex[:8]}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
        notebook.cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(notebook, self.folder / name)
        return name

    def _write_marimo(self, *cells):
        name = f"notebook_{uuid.uuid4().hex[:8]}.py"
        console = "from tests.browser.console import Console\nConsole(globals())"
        bodies = (textwrap.indent(f"{cell}\nreturn", "    ") for cell in (*cells, console))
        parts = ['import marimo\n\napp = marimo.App(width="medium")']
        parts += [f"@app.cell(hide_code=True)\ndef _():\n{body}" for body in bodies]
        (self.folder / name).write_text("\n\n\n".join(parts) + "\n", "utf-8")
        return name

    def open(self, tab, name):
        tab.server = self
        if self.host.startswith("marimo"):
            tab.page.goto(f"{self.url}/?file={name}&access_token={self.token}")
            return tab
        path = {
            "lab": f"lab/workspaces/{uuid.uuid4().hex[:8]}/tree",
            "notebook": "notebooks",
            "classic": "notebooks",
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
