"""What running DROP again would cost for every model of the Open LLM Leaderboard, on paper.

    python -m benchmarks.peers drop fresh --data FOLDER --json figures.json
    python -m benchmarks.leaderboard_cost figures.json SCORES --data FOLDER

SCORES is the leaderboard's table as {model: {benchmark: score}}. docs/performance.md lists the
assumptions.
"""

import argparse
import json
import re
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path
from statistics import mean

from tokenizers import Tokenizer

from benchmarks.peers.frame import Options
from benchmarks.peers.workloads import MODEL, Work
from thumbwise.cli.shared import table
from thumbwise.core.files import open_text
from thumbwise.engine.local.files import find_model

MEASURED_PARAMETERS = 135e6
_SIZE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?)([bm])(?![a-z])", re.IGNORECASE)


def parameters(scores):
    """Of each model that has every score, as its name says, or None."""
    with open_text(scores) as file:
        names = [name for name, row in json.load(file).items() if "average" in row]
    sizes = (_SIZE.search(name.rpartition("/")[2]) for name in names)
    scale = {"b": 1e9, "m": 1e6}
    return [size and float(size[1]) * scale[size[2].lower()] for size in sizes]


def prompt_tokens(items, tokenizer):
    """As Thumbwise computes them, each distinct prefix once, and as lm-eval does."""
    ids = sorted(one.ids for one in tokenizer.encode_batch_fast([item.prompt for item in items]))
    total = sum(map(len, ids))
    return total - sum(len(commonprefix(pair)) for pair in pairwise(ids)), total  # noqa: RUF071


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, nargs="+")
    parser.add_argument("scores", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--open", type=float, default=0.5, help="the share of answers that are cut")
    parser.add_argument("--speed-up", type=float, default=1, help="of your machine over that one")
    parser.add_argument("--price-per-hour", type=float, default=0.1)
    given = parser.parse_args()

    sizes = parameters(given.scores)
    known = [size for size in sizes if size]
    models = mean(known) * len(sizes) / MEASURED_PARAMETERS
    print(
        f"{len(sizes):,} models, {len(known):,} named by size: {mean(known) / 1e9:.1f}B on average"
    )
    rows = [row for path in given.figures for row in json.loads(path.read_text())["rows"]]
    tokenizer = Tokenizer.from_file(str(find_model(MODEL).tokenizer / "tokenizer.json"))

    def tokens(limit, fresh):
        work = Work.of(Options(Path(), given.data), "drop", limit, fresh_shots=fresh)
        return prompt_tokens(work.posed.items, tokenizer)

    lines = [("", "", "tokens a model", "tokens a second", "hours", "money")]
    for way, fresh in {"fixed shots": False, "logged prompts": True}.items():
        row = _measured(rows, fresh)
        sample, whole = tokens(row["facts"]["items"], fresh), tokens(None, fresh)
        # lm-eval cannot tell which answers were cut, so it runs every item.
        shares = (given.open if fresh else 1, 1)
        for at, (name, side) in enumerate({"Thumbwise": "ours", "lm-eval": "theirs"}.items()):
            rate, count = given.speed_up * sample[at] / row[side]["seconds"], whole[at] * shares[at]
            hours = models * count / rate / 3600
            figures = (count, rate, hours, hours * given.price_per_hour)
            lines.append((way, name, *map(round, figures)))
    print("\n".join(table(lines, "<<>>>>")))


def _measured(rows, fresh):
    wanted = {"task": "drop", "model": MODEL, "fresh_shots": fresh}
    for row in rows:
        if row.get("peer") == "lm-eval" and wanted.items() <= row["facts"].items():
            return row
    raise SystemExit(f"The figures lack the row {'fresh' if fresh else 'drop'}, on {MODEL}.")


if __name__ == "__main__":
    main()
