"""Run benchmarks, and print each figure beside its target. Exits non-zero if a target is missed or data is lacking."""

import argparse
import ast
import importlib
import sys
from pathlib import Path

from benchmarks.harness import Figure
from benchmarks.real_data import MissingDataError


def benchmarks() -> dict[str, str]:
    """The name and summary of each module that has a `measure`."""
    trees = {path.stem: ast.parse(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.py"))}
    return {
        name: (ast.get_docstring(tree) or "").partition("\n")[0]
        for name, tree in trees.items()
        if any(isinstance(node, ast.FunctionDef) and node.name == "measure" for node in tree.body)
    }


def describe(figure: Figure) -> str:
    limits = (("at least", figure.at_least), ("at most", figure.at_most))
    target = ", ".join(f"{words} {limit:g}" for words, limit in limits if limit is not None)
    verdict = f"{'met' if figure.met else 'MISSED'}: {target}" if target else ""
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.3g}"
    return f"  {figure.name:<58} {value:>8} {figure.unit:<6} {verdict:<22} {figure.note}".rstrip()


def main() -> None:
    known = benchmarks()
    listing = "\n".join(f"  {name:<16} {summary}" for name, summary in known.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"benchmarks:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the default is all of them")
    parser.add_argument("--seed", type=int, default=0, help="of the flights and other generated inputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    missed = []
    for name in arguments.names or known:
        print(f"{name}: {known[name]}", flush=True)
        try:
            for figure in importlib.import_module(f"benchmarks.{name}").measure(arguments.seed):
                print(describe(figure), flush=True)
                missed += [] if figure.met else [figure.name]
        except MissingDataError as error:
            print(f"  {error}", flush=True)
            missed.append(f"{name}, for lack of data")
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
