"""Which of a rater's ratings stands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import reduce
from itertools import groupby

from msgspec.structs import replace

from thumbwise.core.records import OWNER, Rating

EARLIEST = datetime.min.replace(tzinfo=UTC)
# Between files a dislike wins a tie. The rest only has to be fixed, so caution orders it too.
_TIE_ORDER = ("like", "refresh", "clear", "dislike")


def standing_by_rater(ratings: Sequence[Rating]) -> dict[str, Rating]:
    """Each rater's standing rating, from all ratings of one message in the order received."""
    if len(ratings) == 1 and ratings[0].kind != "clear":
        return {ratings[0].rater: ratings[0]}
    ratings = with_owner_named(ratings)
    clickers = {r.click: r.rater for r in ratings if r.click and not r.echo}
    removed = {r.click for r in ratings if r.click and r.kind == "clear"}
    by_rater = defaultdict(list)
    for rating in ratings:
        if not rating.echo:
            by_rater[rating.rater].append(rating)
        elif rating.click not in removed:
            by_rater[clickers.get(rating.click or "", rating.rater)].append(rating)
    return {rater: last for rater, own in by_rater.items() if (last := standing(own))}


def with_owner_named(ratings: Sequence[Rating]) -> Sequence[Rating]:
    """One chat's ratings, where a copy that names the chat's owner speaks for those that do not."""
    owner = next((rating.rater for rating in ratings if rating.rater != OWNER), OWNER)
    return [replace(r, rater=owner) if r.rater == OWNER else r for r in ratings]


def standing(ratings: Iterable[Rating]) -> Rating | None:
    """The one that stands among one rater's ratings of one message, in the order received."""
    current: Rating | None = None
    for _, tied in groupby(sorted(ratings, key=moment), moment):
        by_file = defaultdict(list)
        for rating in tied:
            by_file[rating.batch if rating.at else 0].append(rating)
        outcomes = (reduce(_follow, run, current or run[0]) for run in by_file.values())
        current = max(outcomes, key=_tie_rank)
    return None if current is None or current.kind == "clear" else current


def moment(rating: Rating) -> tuple[datetime, bool]:
    """Orders ratings. One with no time comes just after the time that it is known to follow."""
    return (rating.at or rating.after or EARLIEST, rating.at is None)


def _follow(current: Rating, rating: Rating) -> Rating:
    refreshes_dislike = current.kind == "dislike" and rating.kind == "refresh"
    only_repeats = rating.echo and rating.kind == current.kind
    return current if refreshes_dislike or only_repeats else rating


def _tie_rank(rating: Rating) -> tuple[int, bool, tuple[str, ...], str]:
    return _TIE_ORDER.index(rating.kind), not rating.echo, rating.reasons, rating.comment
