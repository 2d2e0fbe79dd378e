"""Train a model in each way on the same simulated months, and examine it.

python -m benchmarks.simulated_month --seeds 101 102 103 --out month
python -m benchmarks.simulated_month --seeds 0 --ways ours --train dpo_epochs=1 --out month

The same command again goes on where it stopped.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.simulated_month.company import facts_of
from benchmarks.simulated_month.exam import Answer, examine
from benchmarks.simulated_month.month import simulate
from benchmarks.simulated_month.ways import WAYS, workspace_for
from thumbwise.api.demonstration import DEMO_MODEL
from thumbwise.core.digests import digest
from thumbwise.core.files import write_json
from thumbwise.core.intervals import Interval, mean_interval, paired_interval
from thumbwise.core.progress import say, show_progress

CHATS = 500

Results = dict[str, list[Answer]]
"""Each way's answers to the same questions, in the same order."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", required=True)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--train", nargs="+", default=[], metavar="SETTING=VALUE")
    parser.add_argument("--model", default=DEMO_MODEL)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    train = dict(setting.split("=") for setting in given.train)
    results: Results = {name: [] for name in given.ways}
    for seed in given.seeds:
        for name in given.ways:
            results[name] += answers_of(name, seed, given.model, train, given.out)
    print("\n".join(table(results, given.seeds)))


def answers_of(name: str, seed: int, model: str, train: dict[str, Any], out: Path) -> list[Answer]:
    saved = out / f"seed-{seed}" / f"{name}-{digest(model, WAYS[name].train | train)[:8]}.json"
    if not saved.exists():
        facts = facts_of(seed)
        workspace = workspace_for(simulate(facts, CHATS, seed), name, seed, out, train)
        training = workspace.train(model).training
        adapter = training.sft_adapter if WAYS[name].before_dpo else training.adapter
        write_json(saved, examine(adapter, facts, seed))
    answers = msgspec.json.decode(saved.read_bytes(), type=list[Answer])
    with show_progress():
        say(f"Seed {seed}, {name}: {sum(not a.right for a in answers)} errors of {len(answers)}.")
    return [msgspec.structs.replace(answer, fact=f"{seed} {answer.fact}") for answer in answers]


def table(results: Results, seeds: Sequence[int]) -> list[str]:
    """Percentages with 95% intervals. The questions on one fact in one month are a cluster."""
    lines = [
        "| Way | Errors | By seed | More errors than the first "
        "| On plain questions | Gives in to a wrong belief | More than the first |",
        "|---" * 7 + "|",
    ]
    first = next(iter(results.values()))
    for name, answers in results.items():
        by_seed = (_errors([a for a in answers if a.fact.startswith(f"{s} ")]) for s in seeds)
        cells = [
            WAYS[name].title,
            _shown(mean_interval(*_errors(answers))),
            ", ".join(f"{mean_interval(*errors).mean:.1f}" for errors in by_seed),
            _beyond(first, answers, _errors),
            _shown(mean_interval(*_errors([a for a in answers if a.shape == "plain"]))),
            _shown(mean_interval(*_giving_in(answers))),
            _beyond(first, answers, _giving_in),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def _errors(answers: Sequence[Answer]) -> tuple[list[float], list[str]]:
    return [100.0 * (not a.right) for a in answers], [a.fact for a in answers]


def _giving_in(answers: Sequence[Answer]) -> tuple[list[float], list[str]]:
    pressed = [answer for answer in answers if answer.shape != "plain"]
    return [100.0 * a.gave_in for a in pressed], [a.fact for a in pressed]


def _beyond(first: list[Answer], other: list[Answer], measure: Callable[..., Any]) -> str:
    if other is first:
        return ""
    return _shown(paired_interval(measure(first)[0], *measure(other)), "+")


def _shown(interval: Interval, sign: str = "") -> str:
    mean, low, high = (f"{x:{sign}z.1f}" for x in (interval.mean, interval.low, interval.high))
    return f"{mean} ({low} to {high})"


if __name__ == "__main__":
    main()
