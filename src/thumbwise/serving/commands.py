"""The shell commands that serve a version under its name."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from thumbwise.core.records import Record

_VLLM_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)


class Weights(NamedTuple):
    version: str
    run: str
    folder: Path
    base: str
    rank: int | None
    """None for full weights."""


class Commands(Record):
    """For a POSIX shell. Each list is run in order."""

    vllm: list[str]
    llama_cpp: list[str]
    ollama: list[str]

    def lines(self) -> list[str]:
        servers = {"vLLM": self.vllm, "llama.cpp": self.llama_cpp, "Ollama": self.ollama}
        return [
            line
            for server, commands in servers.items()
            for line in (f"With {server}:", *(f"  {command}" for command in commands))
        ]


def commands_for(
    new: Weights, earlier: Sequence[Weights], configured: str | None, workspace: Path
) -> Commands:
    """`earlier` and the `configured` name stay served where they can, for a trial or a rollback."""
    merged = workspace / "models" / new.version
    gguf, modelfile = (merged.with_suffix(suffix) for suffix in (".gguf", ".Modelfile"))
    save = _line("thumbwise", "save", new.run, merged, "--merged", "--workspace", workspace)
    convert = _line("python", "llama.cpp/convert_hf_to_gguf.py", merged, "--outfile", gguf)
    if new.rank and new.rank <= _VLLM_RANKS[-1]:
        vllm = [_with_adapters(new, earlier, configured)]
    else:
        vllm = [save] if new.rank else []
        folder = merged if new.rank else new.folder
        vllm.append(_line("vllm", "serve", folder, "--served-model-name", new.version))
    return Commands(
        vllm,
        [save, convert, _line("llama-server", "--model", gguf, "--alias", new.version, "--jinja")],
        [
            save,
            convert,
            # A path in a Modelfile counts from its folder, so no user's folder name stands in it.
            f"{_line('echo', f'FROM ./{gguf.name}')} > {_line(modelfile)}",
            _line("ollama", "create", new.version, "-f", modelfile),
        ],
    )


def _with_adapters(new: Weights, earlier: Sequence[Weights], configured: str | None) -> str:
    adapters = {
        one.version: one
        for one in (new, *earlier)
        if one.base == new.base and one.rank and one.rank <= _VLLM_RANKS[-1]
    }
    rank = max(one.rank or 0 for one in adapters.values())
    return _line(
        *("vllm", "serve", new.base),
        *(("--served-model-name", configured) if configured and configured != new.base else ()),
        *("--enable-lora", "--max-lora-rank", next(size for size in _VLLM_RANKS if size >= rank)),
        *(("--max-loras", len(adapters)) if len(adapters) > 1 else ()),
        "--lora-modules",
        *map(_module, adapters.values()),
    )


def _module(one: Weights) -> str:
    if not {"=", ","} & set(str(one.folder)):
        return f"{one.version}={one.folder}"
    # vLLM reads a value as JSON when it has a comma, and otherwise parts it at every "=".
    return json.dumps({"name": one.version, "path": str(one.folder)})


def _line(*words: object) -> str:
    return shlex.join(map(str, words))
