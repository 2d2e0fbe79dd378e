"""Run each peer beside Thumbwise on the same work, check that the results agree, and print ratios.

Each contender has a process of its own. Exits 1 if results disagree or a benchmark breaks.
"""

import argparse
import json
import os
import pkgutil
import platform
import re
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.peers.frame import NotMeasured, Options
from thumbwise.core.files import write_json
from thumbwise.core.runs import versions


def main():
    whole = _offered("ROWS")
    benchmarks = whole | _offered("PARTS")
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(benchmarks)}; by default all")
    parser.add_argument("--data", type=Path, help="a folder of data sets; else they are downloaded")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try things out")
    parser.add_argument("--model", help="in place of each row's own")
    parser.add_argument("--precision", help="in place of each row's own, on both sides")
    parser.add_argument("--json", type=Path, help="a file for the figures, written after each row")
    given = parser.parse_args()
    if unknown := set(given.rows) - set(benchmarks):
        parser.error(f"there is no row called {', '.join(sorted(unknown))}")

    report = {"hardware": _hardware(), "versions": versions(), "quick": given.quick, "rows": []}
    print(report["hardware"], flush=True)
    sound = True
    for name in given.rows or whole:
        for row in _run(benchmarks[name], given):
            print(f"\n{_in_words(row)}", flush=True)
            sound &= row is not _BROKE and getattr(row, "agree", True)
            report["rows"].append({"name": name} | _as_json(row))
            if given.json:
                write_json(given.json, json.loads(json.dumps(report, default=float)))
    return 0 if sound else 1


_BROKE = NotMeasured("This benchmark", "it broke, as the traceback shows")


def _offered(table):
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [import_module(f"{__package__}.{name}") for name in names if name != "__main__"]
    return {name: rows for module in modules for name, rows in getattr(module, table, {}).items()}


def _run(benchmark, given):
    """One benchmark that breaks does not cost the others their run."""
    with tempfile.TemporaryDirectory() as scratch:
        options = Options(Path(scratch), given.data, given.quick, given.model, given.precision)
        try:
            yield from benchmark(options)
        except Exception:
            traceback.print_exc()
            yield _BROKE


def _in_words(row):
    if isinstance(row, NotMeasured):
        return f"{row.work}: not measured, since {row.why}"
    within = row.goal is not None and row.goal < 1
    verdict = f"{1 / row.ratio:.2f} times its time" if within else f"{row.ratio:.2f} times as fast"
    if row.goal is not None:
        verdict += f"; goal: within {1 / row.goal:g}" if within else f"; goal: {row.goal:g}"
        verdict += f" in {row.most_mb:,.0f} MB" if row.most_mb else ""
        verdict += "; met" if row.met else "; MISSED"
    sides = [
        f"  {side.seconds:9.2f} s {side.cpu_seconds:9.2f} s of CPU {side.peak_mb:7,.0f} MB  {name}"
        for name, side in (("Thumbwise", row.ours), (row.peer, row.theirs))
    ]
    agreement = f"  The results {'agree' if row.agree else 'DISAGREE'}. {row.note}"
    return "\n".join([f"{row.work}: {verdict}", *sides, agreement])


def _as_json(row):
    if isinstance(row, NotMeasured):
        return vars(row)
    sides = {
        side: {name: value for name, value in vars(getattr(row, side)).items() if name != "result"}
        for side in ("ours", "theirs")
    }
    return vars(row) | sides | {"ratio": row.ratio, "met": row.met}


def _hardware():
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", about.read_text()) if about.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    threads = os.environ.get("OMP_NUM_THREADS", "all")
    processor = named[1] if named else platform.processor()
    return f"{processor}, {os.cpu_count()} cores ({threads} for PyTorch), {memory:.0f} GiB"


if __name__ == "__main__":
    sys.exit(main())
