"""Ollama tags and GGUF files are for serving. They are answered with the weights to use instead."""

import re
import struct
from contextlib import suppress
from pathlib import Path

from thumbwise.core.errors import ThumbwiseError

_TAG = re.compile(r"(?:ollama[:/]+)?([\w./-]{2,200}):([\w.-]{1,100})")
_REPOSITORY = re.compile(r"(?:(?:https://)?(?:huggingface|hf)\.co/)?([\w.-]+/[\w.-]+)/?")
_HEAD_BYTES = 2**16
_TO_RUN = "To evaluate or compare it as it is, serve it and pass --base-url."

# An Ollama model's repository, and its sizes in the Hub's spelling, with Ollama's default first.
_OLLAMA = {
    "llama3": ("meta-llama/Meta-Llama-3-{}-Instruct", "8B 70B"),
    "llama3.1": ("meta-llama/Llama-3.1-{}-Instruct", "8B 70B 405B"),
    "llama3.2": ("meta-llama/Llama-3.2-{}-Instruct", "3B 1B"),
    "llama3.3": ("meta-llama/Llama-3.3-{}-Instruct", "70B"),
    "qwen2.5": ("Qwen/Qwen2.5-{}-Instruct", "7B 0.5B 1.5B 3B 14B 32B 72B"),
    "qwen2.5-coder": ("Qwen/Qwen2.5-Coder-{}-Instruct", "7B 0.5B 1.5B 3B 14B 32B"),
    "qwen3": ("Qwen/Qwen3-{}", "8B 0.6B 1.7B 4B 14B 32B"),
    "gemma2": ("google/gemma-2-{}-it", "9b 2b 27b"),
    "gemma3": ("google/gemma-3-{}-it", "4b 270m 1b 12b 27b"),
    "mistral": ("mistralai/Mistral-{}-Instruct-v0.3", "7B"),
    "mistral-nemo": ("mistralai/Mistral-Nemo-Instruct-2407", "12B"),
    "phi4": ("microsoft/phi-4", "14B"),
    "smollm2": ("HuggingFaceTB/SmolLM2-{}-Instruct", "1.7B 135M 360M"),
}


def refuse_served(name: str) -> None:
    path = Path(name).expanduser()
    if path.is_dir():
        if not any(path.glob("*.safetensors")) and (
            inside := min(path.glob("*.gguf"), default=None)
        ):
            raise _gguf(inside)
    elif name.lower().endswith(".gguf") or _head(path).startswith(b"GGUF"):
        raise _gguf(path)
    elif path.exists():
        return
    elif re.search(r"[-_.]gguf(:[\w.-]+)?$", name, re.IGNORECASE):
        raise _refusal(f"{name} holds GGUF files", 'the one that its page lists as "Base model"')
    elif (tag := _TAG.fullmatch(name)) or name in _OLLAMA:
        raise _ollama(name, *(tag.groups() if tag else (name, "latest")))


def _ollama(name: str, family: str, tag: str) -> ThumbwiseError:
    repository, sizes = _OLLAMA.get(family.lower(), ("", ""))
    asked = tag.lower().partition("-")[0]
    size = next((one for one in sizes.split() if asked in (one.lower(), "latest")), None)
    hint = f"probably --model {repository.format(size)}" if size else "its original on the Hub"
    return _refusal(f"{name} is an Ollama tag", f"{hint} (`ollama show {name}` describes it)")


def _gguf(path: Path) -> ThumbwiseError:
    head = _head(path)
    title = _text(head, "general.name")
    hint = f'the original of "{title}"' if title else "the one that it was converted from"
    for key in ("source.huggingface.repository", "source.repo_url", "base_model.0.repo_url"):
        if found := _REPOSITORY.fullmatch(_text(head, f"general.{key}")):
            # A chat model's base is often the pretrained model that it was tuned from.
            tuned = "as its base" if key.startswith("base") else "as its source"
            hint += f". Its metadata names {found[1]} {tuned}"
            break
    return _refusal(f"{path} is a GGUF file", hint)


def _refusal(what: str, instead: str) -> ThumbwiseError:
    return ThumbwiseError(
        f"{what}, which can be served but not trained or loaded here.",
        f"Train from the Hugging Face model with safetensors weights: {instead}. {_TO_RUN}",
    )


def _head(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""


def _text(head: bytes, key: str) -> str:
    """The `general` keys come first. A string is its length and its bytes, and has the type 8."""
    _, _, rest = head.partition(struct.pack("<Q", len(key)) + key.encode() + struct.pack("<I", 8))
    length = min(int.from_bytes(rest[:8], "little"), 200)
    return "".join(filter(str.isprintable, rest[8 : 8 + length].decode(errors="replace")))
