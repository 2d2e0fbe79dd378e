"""Where a server is, and which key it may be sent."""

import os
from dataclasses import dataclass, field

import httpx2

from thumbwise.core.errors import ThumbwiseError

_HARMLESS_HEADERS = {
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}


@dataclass(frozen=True)
class Address:
    url: str
    is_openai: bool
    key: str = field(repr=False)
    key_variable: str

    @classmethod
    def of(cls, base_url: str, key_variable: str | None = None) -> "Address":
        # No message quotes the URL as it was given, since it may hold a secret.
        try:
            url = httpx2.URL(base_url.strip())
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
            raise ThumbwiseError(
                "The base URL is not an http or https address.",
                "Give one such as http://localhost:8000/v1.",
            )
        if url.userinfo or url.query:
            raise ThumbwiseError(
                "The base URL holds a password or a query, which runs would keep.",
                "Leave it out, and put the server's key in THUMBWISE_API_KEY.",
            )
        path = url.path.rstrip("/").removesuffix("/completions").removesuffix("/chat")
        is_openai = url.scheme == "https" and f".{url.host}".endswith(".api.openai.com")
        openai = ["OPENAI_API_KEY"] * is_openai
        variables = [key_variable, *openai] if key_variable else [*openai, "THUMBWISE_API_KEY"]
        key = next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")
        if not (key.isascii() and key.isprintable()):
            raise ThumbwiseError(
                "The API key holds characters that no key has.", "Copy it again, on one line."
            )
        url = url.copy_with(path=path or "/v1", fragment=None)
        return cls(str(url), is_openai, key, variables[0])

    async def sign(self, request: httpx2.Request) -> None:
        """The SDK adds headers from OPENAI_* variables, and those are for OpenAI alone."""
        if not self.is_openai:
            for name in set(request.headers) - _HARMLESS_HEADERS:
                del request.headers[name]
        if self.key:
            request.headers["authorization"] = f"Bearer {self.key}"
