"""Runs every suite, or those named: ``python -m benchmarks [suite ...]``."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks.measure import Skip, machine

NOT_SUITES = {"__main__", "measure"}


def run_suite(name):
    """Print one suite's method and its tables, or the reason why it cannot run."""
    try:
        suite = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## {name}\n\n{suite.__doc__.strip()}\n", flush=True)
        suite.run()
    except Skip as reason:
        print(f"\nSkipped {name}: {reason}")


def main():
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = sorted({module.name for module in modules} - NOT_SUITES)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(known))
    names = parser.parse_args().suites or known
    if unknown := sorted(set(names) - set(known)):
        parser.error(f"no suite is called {unknown[0]}; choose from {', '.join(known)}")
    print(machine())
    for name in names:
        run_suite(name)


if __name__ == "__main__":
    main()
