"""A saved model's card. It is made of counts and settings, so no chat or person can be in it."""

import json
import re
from pathlib import Path
from typing import Any

from thumbwise.api.gating import Gated
from thumbwise.core.files import open_text
from thumbwise.reports.improvement import Trained

_LICENCE = re.compile(r"^license: *[\"']?([\w.+-]+)", re.MULTILINE)
_LIMITS = """
## Limits

- It learned from one team's chats and may repeat their content. Share it as you would those chats.
- A verdict covers that team's held-out questions and the gate's checks, and no other use.
- Its facts are as of its training, and it can state wrong ones with confidence.
- A quantised copy behaves differently. Gate the file that you serve.
"""


def public_name(model: str) -> str:
    """A Hub name stays whole. Of a folder only the last part is told."""
    is_hub_name = re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not Path(model).exists()
    return model if is_hub_name else Path(model).name


def licence_of(base: Path) -> str | None:
    if not (base / "README.md").is_file():
        return None
    with open_text(base / "README.md") as text:
        found = _LICENCE.search(text.read(4096))
    return found[1] if found else None


def card(
    name: str,
    trained: Trained,
    settings: dict[str, Any],
    gated: Gated | None,
    baseline: str,
    *,
    is_adapter: bool,
    licence: str | None,
) -> str:
    training, ledger = trained.training, trained.ledger
    base = public_name(training.base)
    loader = "peft.AutoPeftModelForCausalLM" if is_adapter else "transformers.AutoModelForCausalLM"
    lines = [
        "---",
        *([f"base_model: {json.dumps(base)}"] if "/" in base else []),
        f"library_name: {'peft' if is_adapter else 'transformers'}",
        "pipeline_tag: text-generation",
        "---",
        f"\n# {name}\n",
        f"{'A LoRA adapter for' if is_adapter else 'Whole weights, trained from'} `{base}`. "
        f"Thumbwise made it from a team's rated chats, as the run `{trained.run}`. "
        f"Load this folder with `{loader}.from_pretrained`.",
        "\n## Licence\n",
        f"It derives from `{base}`, whose licence{f' ({licence})' if licence else ''} and terms "
        "of use apply to it. So may the terms of the models that wrote the liked replies. "
        "Read both before you share it.",
        "\n## Data\n",
        f"{ledger.liked:,} liked and {ledger.disliked:,} disliked replies gave {ledger.sft:,} "
        f"targets ({ledger.sft_from_corrections:,} of them corrections) and {ledger.pairs:,} "
        f"pairs. {trained.held_out:,} examples were held out for the gate.\n",
        "| Stage | Examples | Steps | Peak learning rate |\n|---|---|---|---|",
        *(
            f"| {s.name.upper()} | {s.examples:,} | {len(s.steps):,} | {s.learning_rate:.2g} |"
            for s in training.stages
        ),
        "\n## Settings\n",
        f"{training.method_name}, in {training.precision}.\n",
        "| Setting | Value |\n|---|---|",
        *(f"| `{key}` | {value} |" for key, value in settings.items() if value is not None),
        "\n## Verdict\n",
        _verdict(gated, public_name(baseline)),
    ]
    return "\n".join(lines) + "\n" + _LIMITS


def _verdict(gated: Gated | None, baseline: str) -> str:
    if gated is None:
        return "It has not been gated, so nothing shows that it is better than its base."
    # The gate's own reasons may name the team's files.
    text = f"**{gated.verdict.capitalize()}**, against `{baseline}`."
    if (change := gated.right.change).n:
        text += (
            f" Right answers to {change.n:,} held-out questions changed by {change.mean:+.1f} "
            f"points (95% interval {change.low:+.1f} to {change.high:+.1f})."
        )
    return text
