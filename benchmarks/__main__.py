"""python -m benchmarks [NAME ...] [--quick] [--json]"""

import json
from argparse import ArgumentParser
from dataclasses import asdict
from importlib import import_module
from pkgutil import iter_modules

from rich.console import Console
from rich.table import Table

import benchmarks


def main() -> None:
    known = [found.name for found in iter_modules(benchmarks.__path__) if found.name[0] != "_"]
    parser = ArgumentParser(prog="python -m benchmarks", description=benchmarks.__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}; or all")
    parser.add_argument("--quick", action="store_true", help="use small sizes")
    parser.add_argument("--json", action="store_true", help="end with one line of JSON")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark '{unknown[0]}'. Choose from: {', '.join(known)}.")

    timings = [
        timing
        for name in options.names or known
        for timing in import_module(f"benchmarks.{name}").run(options.quick)
    ]
    table = Table("Benchmark", "Peer", "Ours (s)", "Peer (s)", "Times faster")
    for t in timings:
        table.add_row(t.name, t.peer, f"{t.ours_s:.4f}", f"{t.peer_s:.4f}", f"{t.ratio:.1f}")
    if timings:
        Console().print(table)
    for t in timings:
        for measure, (ours, peers) in t.also.items():
            print(f"{t.name}, {measure}: {ours:.5g} against {peers:.5g}, or {ours / peers:.3f}")
    if options.json:
        print(json.dumps([{**asdict(timing), "ratio": timing.ratio} for timing in timings]))


if __name__ == "__main__":
    main()
