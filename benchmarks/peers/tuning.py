"""The peers' best settings, and the search for them: `python -m benchmarks.peers.tuning`.

It times each candidate on a few items. Put the fastest first in its list, which is the one used.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.peers import serving_peers
from benchmarks.peers.frame import Options, apart
from benchmarks.peers.lm_eval_peer import lm_eval_local
from benchmarks.peers.workloads import Work

BATCH_SIZES = {
    "drop": [1, 4],
    "arc_challenge": [1, 4],
    "hellaswag": [1, 4],
    "mmlu": [1, 4],
    "truthfulqa": [1, 4],
    "winogrande": [4, 16],
    "gsm8k": [8, 2],
}
SERVER = [
    {"slots": 1, "flash_attention": "on"},
    {"slots": 1, "flash_attention": "off"},
    {"slots": 3, "flash_attention": "on"},
]
CONTINUOUS = [
    {"page_size": 16, "max_batch_tokens": 256, "max_requests_per_batch": 1},
    {"page_size": 16, "max_batch_tokens": 256, "max_requests_per_batch": 4},
    {"page_size": 16, "max_batch_tokens": 512, "max_requests_per_batch": 2},
]
_ITEMS = {"drop": 4, "mmlu": 8, "truthfulqa": 2, "winogrande": 16, "gsm8k": 8}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--precision")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options = Options(Path(scratch), given.data, precision=given.precision)
        for name, sizes in BATCH_SIZES.items():
            work = Work.of(options, name, _ITEMS.get(name, 1), max_tokens=48)
            _try(f"lm-eval, {name}", [{"batch_size": size} for size in sizes], lm_eval_local, work)
        work = Work.of(options, "drop", 24)
        gguf = serving_peers.convert(work.model, work.precision, options.scratch)
        _try("llama.cpp", SERVER, serving_peers.llama_cpp, work, gguf)
        _try("continuous batching", CONTINUOUS, serving_peers.continuous_batching, work)


def _try(name, candidates, contender, *arguments):
    for settings in candidates:
        measured = apart(contender, *arguments, **settings)
        print(f"{measured.seconds:7.1f} s  {name}  {settings}", flush=True)


if __name__ == "__main__":
    main()
