"""Whether the model's server has a model, asked before users are sent to it."""

import asyncio

from thumbwise.core.assistant_settings import AssistantSettings
from thumbwise.core.releases import is_version, names_run


def has_version(settings: AssistantSettings, version: str, run: str) -> bool:
    if not settings.base_url:
        return True
    return any(names_run(name, run) for name in _names(settings.base_url, version))


def has_configured(settings: AssistantSettings) -> bool:
    if not (settings.base_url and settings.model):
        return True
    # llama.cpp answers to any name, so a model of any name but a version's may be the one.
    return not all(map(is_version, _names(settings.base_url, settings.model)))


def _names(base_url: str, wanted: str) -> list[str]:
    from thumbwise.serving.upstream import Upstream

    return asyncio.run(Upstream(base_url).names_or_probe(wanted))
