# `make demo` and `make test` do all set-up. CORPORA=DIR names a folder of public corpora (docs/corpora.md).
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
BIN := .venv/bin
CORPORA_OPTION := $(if $(CORPORA),--corpora "$(CORPORA)")
INSTALL := $(BIN)/python -m pip install --constraint requirements.lock

.PHONY: demo test lint bench bench-daemon bench-doors bench-scale quality chaos models lock

demo: .venv/product
	@mkdir -p out
	$(BIN)/detector demo --events out/demo.jsonl --alerts out/alerts.jsonl --report out/report.html

test: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench
	$(BIN)/python -m benchmarks.speed $(CORPORA_OPTION)
	$(BIN)/python -m benchmarks.daemon_cpu $(CORPORA_OPTION)
	$(BIN)/python -m benchmarks.rules_cost $(CORPORA_OPTION)
	$(BIN)/python -m benchmarks.reading $(CORPORA_OPTION)
	$(BIN)/python -m benchmarks.links_scale $(CORPORA_OPTION)

bench-daemon: .venv/dev
	$(BIN)/python -m benchmarks.daemon_parity $(CORPORA_OPTION)
	$(BIN)/python -m benchmarks.daemon_backlog $(CORPORA_OPTION)
	$(BIN)/python -m benchmarks.daemon_latency
	$(BIN)/python -m benchmarks.daemon_recovery

bench-doors: .venv/dev
	$(BIN)/python -m benchmarks.doors $(CORPORA_OPTION)

bench-scale: .venv/bench
	$(BIN)/python -m benchmarks.state_size $(CORPORA_OPTION)
	$(BIN)/python -m benchmarks.console_scale

models: .venv/training
	$(BIN)/python -m training.text $(CORPORA_OPTION)
	$(BIN)/python -m training.links "$(CORPORA)"
	$(BIN)/python -m training.links.behaviour "$(CORPORA)"
	$(BIN)/python -m training.scores $(CORPORA_OPTION)

quality: .venv/bench
	$(BIN)/python -m benchmarks.quality $(CORPORA_OPTION)

chaos: .venv/dev
	$(BIN)/python -m benchmarks.chaos

lock:
	uv pip compile --quiet --upgrade --universal --python-version $(VERSION) --no-header --no-annotate --extra s3 \
		--group dev --group bench --output-file requirements.lock pyproject.toml

.venv/product: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Python 3.14 or later is needed: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(INSTALL) --editable .
	@touch $@

.venv/dev .venv/bench .venv/training: .venv/product
	$(INSTALL) --quiet --editable '.[s3]' --group $(@F)
	@touch $@

# This baseline pins an older scikit-learn than the detector needs, so it cannot be in the group.
.venv/bench: .venv/profanity
.venv/profanity: .venv/product
	$(INSTALL) --quiet --no-deps alt-profanity-check==1.9.1
	@touch $@
