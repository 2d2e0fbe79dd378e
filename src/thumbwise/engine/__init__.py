"""Models that generate and score, on local weights or behind an endpoint."""

from pathlib import Path

from msgspec.structs import asdict

from thumbwise.core.errors import ThumbwiseError, require_local
from thumbwise.core.settings import override
from thumbwise.engine.options import EndpointOptions
from thumbwise.engine.protocol import Engine, Kind

__all__ = ["EndpointOptions", "Engine", "open_engine"]


def open_engine(
    model: str | Path,
    *,
    base_url: str | None = None,
    precision: str | None = None,
    kind: Kind | None = None,
    endpoint: EndpointOptions | None = None,
    memory_gb: float | None = None,
) -> Engine:
    """The engine for a Hub name, a folder or an adapter, or for a server's model at `base_url`.

    `kind` overrides what the chat template or the server suggests. The precision "auto" is the
    finest that fits in `memory_gb`, or in what is free.
    """
    if base_url is not None:
        if precision is not None:
            raise ThumbwiseError(
                "A server chooses its own precision.", "Leave out --precision or --base-url."
            )
        from thumbwise.engine.endpoint import EndpointEngine

        # Constructing a record checks nothing, and converting one does.
        options = override(EndpointOptions(), **asdict(endpoint or EndpointOptions()))
        return EndpointEngine(str(model), base_url, options, kind)

    require_local()
    from thumbwise.engine.local.files import find_model

    files = find_model(model)  # A wrong name is answered before the slow imports.
    from thumbwise.engine.local.engine import LocalEngine
    from thumbwise.engine.local.room import fitting_precision

    if precision == "auto":
        precision = fitting_precision(files, memory_gb)
    return LocalEngine(files, precision=precision, kind=kind)
