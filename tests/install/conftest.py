"""Builds the project, and installs it into a fresh environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
_INHERITED = ("PYTHON", "VIRTUAL_ENV", "PDLIME_", "NUMBA_", "GIT_DIR", "GIT_INDEX", "GIT_WORK")


class Installed(NamedTuple):
    """An environment, and what ``main_job.py`` found in it."""

    folder: Path
    found: dict


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command where the only program on PATH is git, so there is no Node."""
    programs = tmp_path_factory.mktemp("programs")
    if not (git := shutil.which("git")):
        pytest.skip("needs git")
    (programs / "git").symlink_to(git)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(_INHERITED)}
    environment["PATH"] = str(programs)

    def run_command(*command, cwd=programs):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]

    return run_command


@pytest.fixture(scope="session")
def clone(run, tmp_path_factory):
    """A git repository of the work tree as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "init", folder)
    run("git", f"--git-dir={folder / '.git'}", f"--work-tree={ROOT}", "add", ".", cwd=ROOT)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Work tree", cwd=folder)
    run("git", "checkout", ".", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def dist(run, clone, tmp_path_factory):
    """The sdist of a checkout that has been worked in, and the wheel built from that sdist."""
    for litter in (".venv/lib/big.py", "js/node_modules/tool/index.js", "notebooks/report.html"):
        (clone / litter).parent.mkdir(parents=True, exist_ok=True)
        (clone / litter).touch()
    folder = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", folder, clone)
    return folder


@pytest.fixture(scope="session")
def folder(run, tmp_path_factory):
    """Holds a new environment. The second way to install finds the first one's dependencies."""
    made = tmp_path_factory.mktemp("installed")
    run(find_uv_bin(), "venv", "--seed", "--python", sys.executable, made / "venv")
    yield made
    shutil.rmtree(made / "venv")  # pytest keeps its last few folders, and this one is large.


@pytest.fixture(scope="session", params=["wheel", "git"])
def installed(request, run, folder):
    python, uv = folder / "venv/bin/python", find_uv_bin()
    if request.param == "wheel":
        [wheel] = request.getfixturevalue("dist").glob("*.whl")
        run(uv, "pip", "install", "--python", python, wheel)
    else:
        url = f"git+{request.getfixturevalue('clone').as_uri()}"
        run(python, "-m", "pip", "install", "--no-compile", url)
    run(python, "-I", shutil.copy(Path(__file__).with_name("main_job.py"), folder), cwd=folder)
    yield Installed(folder, json.loads((folder / "found.json").read_text()))
    run(uv, "pip", "uninstall", "--python", python, "pdlime_widgets")
    for result in ("found.json", "report.html"):
        (folder / result).unlink()
