PYTHON ?= python3
BIN := .venv/bin
CPU_TORCH := torch==2.13.0+cpu

.PHONY: install demo test lint bench

install: .venv/installed

demo: .venv/installed
	$(BIN)/thumbwise demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench ARGS="drop choices --json figures.json"
bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.peers $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# On Linux the default PyTorch brings gigabytes of CUDA, which is of no use without a GPU.
.venv/installed: pyproject.toml | $(BIN)/python
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		echo "No GPU found: installing the CPU build of PyTorch."; \
		$(BIN)/pip install -qq "$(CPU_TORCH)" 2>/dev/null || \
		$(BIN)/pip install -qq "$(CPU_TORCH)" --index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(BIN)/pip install -qq -e ".[local$$(nvidia-smi >/dev/null 2>&1 && echo ,qlora)]"
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -qq -e ".[local,postgres,ray,dev]"
	@touch $@

.venv/installed-bench: .venv/installed
	$(BIN)/pip install -qq -e ".[local,bench]"
	@touch $@
