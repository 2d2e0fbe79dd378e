"""Second opinions, from a judge model and from reviewers, where key facts cannot decide."""

from thumbwise.gate.judging.matchups import Matchup, Preference
from thumbwise.gate.judging.opinions import Agreement, Opinions, OpinionSummary

__all__ = ["Agreement", "Matchup", "OpinionSummary", "Opinions", "Preference"]
