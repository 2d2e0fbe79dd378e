"""Two answers to one question, where key facts cannot say which is better."""

from typing import Literal

from msgspec.structs import replace

from thumbwise.core.examples import Turn
from thumbwise.core.reasoning import without_reasoning
from thumbwise.core.records import Record

Preference = Literal["before", "after", "tie"]


class Matchup(Record):
    context: tuple[Turn, ...]
    targets: tuple[str, ...]
    before: str
    after: str
    cluster: str = ""

    def as_shown(self) -> "Matchup":
        """Without reasoning, which is no part of an answer and would give its model away."""
        before, after = (without_reasoning(text).strip() for text in (self.before, self.after))
        return replace(self, before=before, after=after)
