# Every target sets up its own environment in .venv. DB and OUT pick the catalogue and the report's folder.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
DB ?= $(or $(DECONVDB_DB),results)
OUT ?= report
STUDIES := $(sort $(wildcard experiments/xu_*.json experiments/alonso_*.json)) experiments/stress.json

.PHONY: demo test lint report reproduce bench bench-peers bench-scale docs

demo: $(READY)
	$(BIN)/deconvdb run experiments/quickstart.json --db "$(DB)"

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

report: $(READY)
	$(BIN)/deconvdb report --db "$(DB)" --out "$(OUT)"

reproduce: $(READY)
	$(BIN)/deconvdb run $(STUDIES) --db "$(DB)"

# With SAVE=1 the figures replace those in benchmarks/results.
bench: $(READY)
	$(BIN)/python -m benchmarks $(if $(SAVE),--save) cibersort originals memory reading startup

# Installs each peer in an environment of its own, one of them with PyTorch.
bench-peers: $(READY)
	$(BIN)/python -m benchmarks $(if $(SAVE),--save) peers

bench-scale: $(READY)
	$(BIN)/python -m benchmarks $(if $(SAVE),--save) sizes scale grids stored kills

docs: $(READY)
	$(BIN)/python -m docs.generate

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
