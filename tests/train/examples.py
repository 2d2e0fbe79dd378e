"""A few examples to train tiny models on."""

import random

from thumbwise.core.examples import Example, Origin, Turn
from thumbwise.core.train_settings import TrainSettings
from thumbwise.train import rehearsal

SETTINGS = TrainSettings(batch_size=2, sft_epochs=2, precision="float32", sft_learning_rate=1e-2)


def example(name, question, chosen, rejected=None):
    context = (Turn("user", "Hello"), Turn("assistant", "Go away."), Turn("user", question))
    sides = [text and (Turn("assistant", text),) for text in (chosen, rejected)]
    return Example(name, "test", name, context, sides[0], Origin("reply"), sides[1])


ROWS = [
    ("How many leave days?", "You get 25 days a year.", "Some."),
    ("Where do I park?", "Behind hall B.", "Behind the other hall, I would guess."),
    ("Who has the key?", "Ask Mira.", "Nobody."),
]
TARGETS = [example(f"t{n}", *row[:2]) for n, row in enumerate(ROWS)]
PAIRS = [example(f"p{n}", *row) for n, row in enumerate(ROWS)]


def noise(count):
    """Nothing in one of these replies helps with another."""
    rng, words = random.Random(0), sorted(set(" ".join(rehearsal.general_prompts()).split()))
    return [example(f"n{n}", f"Q{n}?", " ".join(rng.sample(words, 3))) for n in range(count)]
