"""Early stopping: which examples are set aside for it, and which checkpoint is kept."""

from collections import Counter
from collections.abc import Sequence

from thumbwise.core.digests import digest
from thumbwise.core.examples import Example
from thumbwise.core.train_settings import TrainSettings
from thumbwise.train.results import Check

FEWEST_TO_CHECK = 8
_FEWEST_TARGETS = 500
_SHARE = 0.05
_MOST_EXAMPLES = 200
_LARGEST_TOPIC = 20
_CHECKS_AN_EPOCH = 4
_TOLERANCE = 0.02
_PATIENCE = 2


def topic(example: Example) -> str:
    return example.topic or digest(example.source, example.chat)


def validation_topics(examples: Sequence[Example], settings: TrainSettings) -> set[str]:
    """The topics with the lowest digests, so that new data does not reshuffle them.

    What is set aside is never taught. So small data gives up nothing, and no correction is taken.
    """
    share = settings.validation_share
    if share is None:
        targets = sum(example.rejected is None for example in examples)
        share = _SHARE if targets >= _FEWEST_TARGETS and settings.sft_epochs != 1 else 0
    sizes = Counter(map(topic, examples))
    corrected = {topic(example) for example in examples if example.chosen_from.corrected_at}
    free = (one for one in sizes.keys() - corrected if sizes[one] <= _LARGEST_TOPIC)
    chosen, total = set(), 0
    # The salt makes this independent of the held-out split, which goes by the topic itself.
    for place, one in sorted((digest("validation", one), one) for one in free):
        total += sizes[one]
        if int(place[:8], 16) >= share * 16**8 or total > _MOST_EXAMPLES:
            break
        chosen.add(one)
    return chosen


def steps_to_check(epoch_steps: Sequence[int], whole_first_epoch: bool) -> set[int]:
    steps, before = set(), 0
    for count in epoch_steps:
        parts = range(1, _CHECKS_AN_EPOCH + 1)
        steps |= {before + max(1, count * part // _CHECKS_AN_EPOCH) for part in parts}
        before += count
    return {step for step in steps if step >= epoch_steps[0] or not whole_first_epoch}


def best(checks: Sequence[Check]) -> Check:
    """Of those that are about level with the lowest loss, the one that has been taught most."""
    lowest = min(check.loss for check in checks)
    return [check for check in checks if check.loss <= lowest + abs(lowest) * _TOLERANCE][-1]


def should_stop(checks: Sequence[Check]) -> bool:
    return bool(checks) and best(checks) not in checks[-_PATIENCE:]
