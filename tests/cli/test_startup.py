"""The quick commands stay quick by what they leave unloaded."""

import subprocess
import sys

import pytest

from thumbwise import Workspace

HEAVY = """alembic fastapi httpx httpx2 huggingface_hub ijson jinja2 numpy openai openpyxl
    phonenumbers psycopg pyarrow pydantic rapidfuzz ray scipy stdnum torch transformers uvicorn
    sqlalchemy.dialects.postgresql sqlalchemy.orm thumbwise.curate thumbwise.engine
    thumbwise.evaluate thumbwise.gate thumbwise.reports thumbwise.serving thumbwise.sources
    thumbwise.targets thumbwise.train thumbwise.web"""
PROGRAM = """import sys
from thumbwise.cli import main
assert main(sys.argv[1:]) == 0
print(*sys.modules, file=sys.stderr)"""


@pytest.mark.parametrize(
    ("command", "also"),
    [("status", "markdown_it rich"), ("--help", "msgspec sqlalchemy thumbwise.api")],
)
def test_a_quick_command_loads_no_heavy_module(command, also):
    Workspace().status()
    done = subprocess.run([sys.executable, "-c", PROGRAM, command], capture_output=True, text=True)
    loaded = set(done.stderr.split())
    assert done.returncode == 0 and "thumbwise.cli" in loaded
    assert not loaded & {*HEAVY.split(), *also.split()}
