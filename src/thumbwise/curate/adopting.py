"""Taking over the corrections that reviewers made in a source, under the same rules as ours."""

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.records import Decision
from thumbwise.curate.decisions import Ruling
from thumbwise.curate.docket import Docket


def adopt(docket: Docket, offered: Decision) -> None:
    """Record a source's present decision on a reply, or raise an error that says why not.

    Such a decision's reviewer begins with the source's name and a colon.
    """
    reply = next(iter(docket.holding(offered.reply)), None)
    if reply is None:
        return
    history = reply.history
    theirs = [one for one in history if one.reviewer.startswith(f"{reply.chat.source}:")]
    last = theirs[-1] if theirs else None
    # Otherwise it would close an item that a changed reply has opened again.
    if (last is None and offered.kind == "undo") or (last and last.at == offered.at):
        return
    if len(theirs) < len(history):
        if offered.kind == "undo":
            return
        raise ThumbwiseError("It was already decided in Thumbwise.")
    ruling = Ruling(offered.kind, offered.correction)
    if decision := docket.decide(ruling, reply, offered.reviewer, offered.at):
        docket.record(decision)
