"""Wall and CPU time of the whole gauge study, and what it finds.

    python benchmarks/study.py [FILE]

Without a file it runs on a simulated panel of 2,319 rows and 473 assets.
"""

import argparse
import time

from regauge import read_returns, simulate, study


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    file = parser.parse_args().file
    returns = read_returns(file) if file else simulate(2319, 473).returns
    study(simulate(250, 2), replicates=2, iterations=2)  # compiles or loads the kernels

    wall, cpu = time.perf_counter(), time.process_time()
    result = study(returns, progress=True)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(result.table, result.tables["e_literal"].to_string(), sep="\n\n")
    rows, assets = result.panel.shape
    print(f"\n{rows:,} rows of {assets} assets: {wall:.0f} s, {cpu:.0f} s of CPU")


if __name__ == "__main__":
    main()
