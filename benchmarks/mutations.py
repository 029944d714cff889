"""Do the tests notice a wrong formula? python benchmarks/mutations.py [CHANGES_A_FILE] [SEED]

Makes one change at a time in a copy of the kernels, and runs the numerical tests on it. The places
are drawn at random from each file: a + becomes -, a * becomes /, and a tuned constant grows by a
quarter. Each change costs a compilation.
"""

import ast
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SUITES = ["pinned", "online", "kernels", "model", "batch", "forecast", "analysis"]
SWAPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}
TUNING_FACTOR = 8  # tuning.py has all the constants, so it gets this many times the changes


def places(tree, is_tuning):
    if is_tuning:
        return [n for n in ast.walk(tree) if type(getattr(n, "value", None)) in (int, float)]
    compiled = [
        node
        for node in tree.body
        if any(
            getattr(decorator, "id", "") in ("kernel", "reduction", "entry")
            for decorator in getattr(node, "decorator_list", ())
        )
    ]
    nodes = (node for function in compiled for node in ast.walk(function))
    return [node for node in nodes if type(getattr(node, "op", None)) in SWAPS]


def mutants(kernels, count, rng):
    for file in sorted(kernels.rglob("*.py")):
        source, is_tuning = file.read_text("utf-8"), file.name == "tuning.py"
        n = len(places(ast.parse(source), is_tuning))
        for at in rng.sample(range(n), min(n, count * (TUNING_FACTOR if is_tuning else 1))):
            tree = ast.parse(source)
            node = places(tree, is_tuning)[at]
            before = ast.unparse(node)
            if is_tuning:
                node.value = node.value * 1.25 if type(node.value) is float else node.value + 1
            else:
                node.op = SWAPS[type(node.op)]()
            file.write_text(ast.unparse(tree), "utf-8")
            yield f"{file.relative_to(kernels)}:{node.lineno}: {before} -> {ast.unparse(node)}"
        file.write_text(source, "utf-8")


def passes(source):
    command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider"]
    command += [f"tests/{suite}" for suite in SUITES]
    environment = os.environ | {"PYTHONPATH": str(source)}
    try:
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, timeout=900)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def main(count=1, seed=0):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(shutil.copytree(ROOT / "src", Path(folder) / "src"))
        if not passes(source):
            sys.exit("The tests fail without any change.")
        survived = []
        for change in mutants(source / "regauge/_kernels", count, random.Random(seed)):
            survived.append(passes(source))
            print("SURVIVED" if survived[-1] else "caught  ", change, flush=True)
    print(f"{len(survived) - sum(survived)} of {len(survived)} changes made a test fail.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
