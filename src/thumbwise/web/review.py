"""The review pages, and the requests that their script makes."""

from typing import Annotated
from urllib.parse import urlencode

import msgspec
from fastapi import Depends, Query, Request, Response
from fastapi.responses import RedirectResponse
from msgspec.structs import asdict, replace

from thumbwise.api.queue import Desk, Turnout
from thumbwise.api.review import Ruling
from thumbwise.core.ledger import HOLDS, Listing
from thumbwise.core.queue_filter import WORKED_THROUGH, QueueFilter, parse_filter
from thumbwise.core.records import Record
from thumbwise.web.access import WRITES, CurrentWorkspace, Reviewer, Router
from thumbwise.web.json_api import Body, as_json, decode
from thumbwise.web.rendering import page

router = Router(prefix="/review")

_PAGE = 30
_LISTS: dict[Listing, str] = {
    "open": "Waiting",
    "gaps": "Needs a source",
    "corrected": "Corrected",
    "discarded": "Discarded",
    "retired": "Retired",
    "held": "Held back",
    "targets": "Targets",
    "all": "All reviews",
}


class Named(Record):
    source: str
    chat: str
    reply: str


class Save(Named):
    ruling: Ruling


class Saved(Record):
    held: bool
    undo: Ruling | None
    """What takes this save back."""


def _wanted(request: Request) -> QueueFilter:
    given = request.query_params
    return parse_filter(
        {key: given[key] for key in QueueFilter.__struct_fields__ if given.get(key)}
    )


Wanted = Annotated[QueueFilter, Depends(_wanted)]


@router.get("", dependencies=[WRITES])
def next_item(
    request: Request,
    caller: Reviewer,
    workspace: CurrentWorkspace,
    wanted: Wanted,
    chat: str = "",
    reply: str = "",
    source: str = "",
) -> Response:
    """The next item, or the named one when a reviewer returns to it on the way."""
    if wanted.state not in WORKED_THROUGH:
        return RedirectResponse(_url("/review/list", wanted), 303)
    queue = workspace.queue
    if chat:
        desk = queue.open(chat, reply, source=source, reviewer=caller.name)
        turnout = Turnout(desk, queue.count(wanted), 0)
    else:
        turnout = queue.next(caller.name, wanted)
    if turnout.desk:
        return _show(request, workspace, turnout.desk, wanted, turnout.waiting)
    left = {state: queue.count(QueueFilter(state)) for state in (*WORKED_THROUGH, "all")}
    return page(request, "review_empty.html", **_frame(wanted), turnout=turnout, left=left)


@router.get("/item", dependencies=[WRITES])
def any_item(
    request: Request,
    caller: Reviewer,
    workspace: CurrentWorkspace,
    chat: str,
    reply: str,
    source: str = "",
) -> Response:
    desk = workspace.queue.open(chat, reply, source=source, reviewer=caller.name)
    return _show(request, workspace, desk, QueueFilter(), None)


@router.get("/list")
def listing(
    request: Request,
    caller: Reviewer,
    workspace: CurrentWorkspace,
    wanted: Wanted,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    listed = workspace.review.list(limit=_PAGE, offset=offset, **asdict(wanted))
    reasons, models = workspace.queue.choices(wanted.state)
    values = {"listed": listed, "offset": offset, "size": _PAGE, "reasons": reasons}
    return page(request, "review_list.html", **_frame(wanted), **values, models=models)


@router.post("/save")
def save(body: Body, caller: Reviewer, workspace: CurrentWorkspace) -> Response:
    asked = decode(body, Save)
    report = workspace.review.decide(
        asked.chat, asked.reply, asked.ruling, asked.source, caller.name
    )
    desk = workspace.queue.open(asked.chat, asked.reply, source=asked.source, reviewer=caller.name)
    is_mine = report.decisions and desk.history[-1].reviewer == caller.name
    return as_json(Saved(desk.hold is not None, desk.reversal if is_mine else None))


@router.post("/keep")
def keep(body: Body, caller: Reviewer, workspace: CurrentWorkspace) -> Response:
    holder = workspace.queue.keep(**asdict(decode(body, Named)), reviewer=caller.name)
    return as_json({"holder": holder})


@router.post("/leave")
def leave(body: Body, caller: Reviewer, workspace: CurrentWorkspace) -> Response:
    workspace.queue.leave(**asdict(decode(body, Named)), reviewer=caller.name)
    return Response(status_code=204)


@router.post("/skip")
def skip(body: Body, caller: Reviewer, workspace: CurrentWorkspace) -> Response:
    workspace.queue.skip(**asdict(decode(body, Named)), reviewer=caller.name)
    return Response(status_code=204)


@router.post("/unskip")
def unskip(caller: Reviewer, workspace: CurrentWorkspace, wanted: Wanted) -> Response:
    workspace.queue.unskip_all(caller.name)
    return RedirectResponse(_url("/review", wanted), 303)


@router.post("/suggest")
def suggest(body: Body, caller: Reviewer, workspace: CurrentWorkspace) -> Response:
    return as_json({"text": workspace.queue.suggest(**asdict(decode(body, Named)))})


def _show(
    request: Request,
    workspace: CurrentWorkspace,
    desk: Desk,
    wanted: QueueFilter,
    waiting: int | None,
) -> Response:
    """`waiting` is None outside the queue."""
    values = {"desk": desk, "waiting": waiting, "hold": desk.hold and HOLDS[desk.hold]}
    suggester = workspace.assistant.name_for(None)
    return page(request, "review.html", **_frame(wanted), **values, suggester=suggester)


def _frame(wanted: QueueFilter) -> dict[str, object]:
    filters = msgspec.to_builtins(replace(wanted, state="open"))
    return {"wanted": wanted, "filters": filters, "lists": _LISTS, "url": _url}


def _url(path: str, wanted: QueueFilter, **more: object) -> str:
    return f"{path}?{urlencode(msgspec.to_builtins(wanted) | more)}".removesuffix("?")
