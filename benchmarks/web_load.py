"""A real `thumbwise serve` on loopback, with a million messages stored, on each database.

python -m benchmarks.web_load [MESSAGES] [sqlite] [postgres]

It exits with 1 if the overview or the next review item is too slow, or a rating is lost.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

import httpx

from benchmarks.peers.data import write_chats
from tests import postgres
from thumbwise import Workspace

LIMIT_MS = 100
REQUESTS, LIST_REQUESTS, SECONDS_A_STEP = 200, 20, 30
CLIENTS, RATINGS_EACH = 32, 30
WORKERS = {"sqlite": 1, "postgres": 3}
LISTS = (
    "/data/targets",
    "/data/pairs?page=20",
    "/data/held",
    "/data/replies?rated=disliked",
    "/data/replies?bucket=corrected",
    "/data/replies?thumbs=any&since=2026-11-02&until=2026-11-02",
    "/data/targets?text=w1f",
    "/data/targets?text=nowhere",
)


@contextmanager
def serving(workspace, workers):
    """Yields the URL."""
    command = [sys.executable, "-m", "thumbwise", "serve", "--json", "--port", "0"]
    command += ["--workers", str(workers), "--workspace", str(workspace.path)]
    settings = {k: v for k, v in os.environ.items() if not k.startswith("THUMBWISE_")}
    if workspace.settings.database_url:
        settings["THUMBWISE_DATABASE_URL"] = workspace.settings.database_url
    with subprocess.Popen(
        command, env=settings, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def milliseconds(send, *arguments, **options):
    started = time.perf_counter()
    send(*arguments, **options).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def rounds(count):
    deadline = time.monotonic() + SECONDS_A_STEP
    return (number for number in range(count) if number < 2 or time.monotonic() < deadline)


def report(label, times):
    p95 = quantiles(times, n=20, method="inclusive")[-1]
    print(f"  {label:<60}{len(times):5} × median {median(times):4.0f} ms, p95 {p95:4.0f} ms")
    return p95


def review(client, workspace):
    """The times of the queue's page, each after the item before it was decided."""
    times = []
    for number in rounds(REQUESTS):
        times.append(milliseconds(client.get, "/review"))
        item = workspace.queue.next("app:load").desk.item  # That which the page has claimed.
        ruling = {"decision": "correct", "correction": f"Better, {number}."}
        decision = ruling if number % 2 else {"decision": "discard"}
        named = {"chat": item.chat, "reply": item.reply}
        client.post("/api/reviews", json=named | decision).raise_for_status()
    return times


def rate(connect, number, chats):
    """One client's acknowledged ratings, with their times. Every third is of the same reply."""
    draw, acknowledged, refused = random.Random(number), [], 0
    with connect() as client:
        for turn in rounds(RATINGS_EACH):
            rating = {
                "chat": draw.choice(chats) if turn % 3 else chats[0],
                "reply": "a0-0",
                "rater": f"load-{number}-{turn}",
                "kind": draw.choice(("like", "dislike")),
            }
            try:
                acknowledged.append(
                    (rating, milliseconds(client.post, "/api/ratings", json=rating))
                )
            except httpx.HTTPError:
                refused += 1
    return acknowledged, refused


def lost(workspace, ratings):
    standing = {
        (chat, rating.rater, rating.kind)
        for chat in {rating["chat"] for rating in ratings}
        for rating in workspace.explain(chat, "a0-0").item.ratings
    }
    return sum((one["chat"], one["rater"], one["kind"]) not in standing for one in ratings)


def measure(workspace, file, workers):
    workspace.import_files(file)
    status = workspace.status()
    print(f"  {status.chats:,} chats, {status.rated:,} rated, {status.review.open:,} to review")
    with file.open() as lines:
        chats = [json.loads(line)["id"] for line in islice(lines, 5000)]
    token = workspace.accounts.create_token("reviewer", name="load").token
    with serving(workspace, workers) as url:

        def connect():
            headers = {"authorization": f"Bearer {token}"}
            return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)

        with connect() as client:
            client.get("/healthz")
            # As in a browser, the data checks start with the page, and run beside it.
            client.get("/overview/checks").raise_for_status()
            times = [milliseconds(client.get, "/overview") for _ in rounds(REQUESTS)]
            slowest = max(report("overview", times), report("next item", review(client, workspace)))
            for path in LISTS:
                report(path, [milliseconds(client.get, path) for _ in rounds(LIST_REQUESTS)])
        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            done = list(pool.map(lambda number: rate(connect, number, chats), range(CLIENTS)))
        seconds = time.perf_counter() - started
    ratings, times = zip(*(one for acknowledged, _ in done for one in acknowledged), strict=True)
    report(f"a rating, from {CLIENTS} clients ({len(ratings) / seconds:.0f} a second)", times)
    missing, refused = lost(workspace, ratings), sum(refused for _, refused in done)
    print(f"  {len(ratings):,} acknowledged, {missing} of them lost, {refused} refused", flush=True)
    return slowest < LIMIT_MS and not missing and not refused


def main(messages, databases):
    passed = []
    with tempfile.TemporaryDirectory() as name:
        file = write_chats(Path(name, "chats.jsonl"), messages, seed=0)
        for database in databases:
            print(f"{database}, {messages:,} messages, --workers {WORKERS[database]}", flush=True)
            with ExitStack() as stack:
                url = ""
                if database == "postgres":
                    url = stack.enter_context(postgres.server(durable=True))()
                workspace = Workspace(Path(name, database), database_url=url)
                passed.append(measure(workspace, file, WORKERS[database]))
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2:] or WORKERS))
