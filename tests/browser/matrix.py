"""Each host, browser and set of versions that the scenarios and the benchmark run on."""

import contextlib
import os
import subprocess
import sys
from dataclasses import dataclass

from uv import find_uv_bin

from tests.browser.hosts import ROOT, ClassicTab, MarimoTab, Server, Tab

COLAB = {
    "ipython": "7.34.0",
    "ipykernel": "6.17.1",
    "traitlets": "5.7.1",
    "ipywidgets": "7.7.1",
    "anywidget": "0.9.21",
    "bqplot": "0.12.47",
}
_OLDEST_LAB = {"jupyterlab": "4.2.0", "ipywidgets": "8.1.5", "anywidget": "0.9.21"}


@dataclass(frozen=True)
class Host:
    """``versions`` are installed, and then we are, in an environment of its own."""

    program: str = "lab"
    renderer: str = "auto"
    versions: dict | None = None
    browser: str = "chromium"
    first_cell: str = "pass"

    @property
    def draws_with_bqplot(self):
        return self.renderer != "svg" and not self.program.startswith("marimo")

    @contextlib.contextmanager
    def running(self, browser, folder, *cells):
        """Yield a tab in which the cells have been run."""
        python = _environment(folder / ".venv", self.versions) if self.versions else sys.executable
        kind = {"classic": ClassicTab, "marimo": MarimoTab}.get(self.program.split()[0], Tab)
        with contextlib.ExitStack() as stack:
            server = Server(folder, self.program, python)
            stack.callback(server.stop)
            tab = stack.enter_context(contextlib.closing(kind(browser)))
            server.open(tab, server.write(self.first_cell, *cells)).run_all()
            yield tab


IN_CI = {
    "lab": Host(),
    "marimo-edit": Host("marimo edit"),
    "colab-versions": Host("classic", versions={**COLAB, "notebook": "6.5.7"}),
}
HOSTS = {
    **IN_CI,
    "marimo-run": Host("marimo run"),
    "lab-svg": Host(renderer="svg"),
    "notebook": Host("notebook"),
    "oldest-lab": Host(versions={**_OLDEST_LAB, "bqplot": "0.12.47"}),
    "ipykernel-7.0": Host(versions={"ipykernel": "7.0.0", "jupyterlab": "4.*"}),
    "no-threads": Host(first_cell="from tests.widgets.webassembly import imitate\nimitate()"),
    "firefox": Host(browser="firefox"),
}


def chosen():
    """Return the names in PDLIME_HOSTS, which may be "all"."""
    names = os.environ.get("PDLIME_HOSTS", "").split() or list(IN_CI)
    if unknown := set(names) - {*HOSTS, "all"}:
        raise ValueError(f"PDLIME_HOSTS has {unknown}. Choose from all, {', '.join(HOSTS)}.")
    return list(HOSTS) if "all" in names else names


def _environment(folder, versions):
    def uv(*arguments):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)

    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, *(f"{name}=={v}" for name, v in versions.items()))
    uv("pip", "install", "--python", folder, "--editable", ROOT)
    return folder / "bin/python"
