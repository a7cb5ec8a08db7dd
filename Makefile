# `make demo` and `make test` install what they need into $(VENV) first.
PYTHON ?= python3
VENV ?= .venv
ARGS ?=
export SKYCOUNT_REAL_DATA ?= ../shared/data

BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

# The console is committed ready-built. Its sources are checked, and its tests have their tools, only where npm is.
CONSOLE_TOOLS := $(if $(shell command -v npm),ground/console/node_modules/.package-lock.json)

# Runs a recipe once the parts of the real data that it needs are found.
recipe = $(BIN)/python -m benchmarks.real_data $(2) && PYTHONPATH=. $(BIN)/python training/recipes/$(1).py

.PHONY: demo test lint bench models scoring table

demo: $(VENV)/.ground
	$(BIN)/skycount demo $(ARGS)

test: $(VENV)/.dev $(CONSOLE_TOOLS)
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.dev $(CONSOLE_TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(if $(CONSOLE_TOOLS),npm --prefix ground/console run --silent check)

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

models: $(VENV)/.dev
	$(call recipe,shipped,tiles ground) "$(SKYCOUNT_REAL_DATA)" $(ARGS)

scoring: $(VENV)/.dev
	$(call recipe,scoring,tiles ground) "$(SKYCOUNT_REAL_DATA)" --verifier verifier-base $(ARGS)
	$(call recipe,scoring,tiles ground) "$(SKYCOUNT_REAL_DATA)" --verifier verifier $(ARGS)

table: $(VENV)/.dev
	$(call recipe,table,tiles) "$(SKYCOUNT_REAL_DATA)/tiles" $(ARGS)

ground/console/node_modules/.package-lock.json: ground/console/package-lock.json
	npm --prefix ground/console ci --ignore-scripts --no-audit --no-fund

$(VENV)/.ground $(VENV)/.dev: pyproject.toml
	VENV=$(VENV) $(PYTHON) run.py install $(subst .,,$(@F))
