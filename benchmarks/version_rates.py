"""The CPU time of the overview's like rates by version, on a million messages.

The ledger's rows are written directly: half a million rated replies, by 5,000 raters, over three
promoted versions and a trial.
"""

import random
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from thumbwise import Workspace
from thumbwise.core.releases import Release, version_name
from thumbwise.store import overview_totals, releases
from thumbwise.store.bulk import insert
from thumbwise.store.tables import chats, fates, ratings

REPLIES = 500_000
MONTH = timedelta(30)
START = datetime(2026, 1, 1, tzinfo=UTC)


def fill(workspace: Workspace) -> None:
    steps: list[Release] = []
    for n, action in enumerate(("promote", "promote", "promote", "trial"), 1):
        run = f"train-{str(n) * 10}"
        steps.append(Release(n, action, version_name(steps, run), run, "", START + n * MONTH))
    names, draw = ["desk", *(step.version for step in steps)], random.Random(0)
    counts: overview_totals.Counts = Counter()
    with workspace.database.writing() as connection:
        for step in steps:
            releases.add(connection, step)
        for first in range(0, REPLIES, 10_000):
            rows = []
            for key in range(first, first + 10_000):
                month, rater, liked = 5 * key / REPLIES, draw.randrange(5000), draw.random() < 0.7
                model = names[int(month) - (month >= 4 and rater >= 500)]
                counts["models", (model, liked)] += 1
                rows.append(
                    {"key": key, "chat": key, "id": str(key), "rank": key, "model": model}
                    | {"at": START + month * MONTH, "liked": liked, "disliked": not liked}
                    | {"dislikes": int(not liked), "rater": f"u{rater}", "echo": False}
                    | {"kind": "like" if liked else "dislike", "position": 0, "batch": 0}
                    | dict.fromkeys(("source", "reply", "message", "bucket", "question"), "a")
                    | {"messages": "[]", "reasons": "[]", "comment": ""}
                    | dict.fromkeys(("tools", "author", "review", "click", "after"))
                )
            for table in (chats, fates, ratings):
                insert(connection, table, rows)
        overview_totals.add(connection, counts)


with tempfile.TemporaryDirectory() as folder:
    workspace = Workspace(folder, assistant={"model": "desk"})
    fill(workspace)
    for turn in ("first", "again"):
        started = time.process_time()
        versions = workspace.overview().versions
        print(
            f"{turn}: {time.process_time() - started:.3f} s",
            [one.ratings for one in versions.rates],
        )
    print(versions.trial)
