PYTHON ?= python3
BIN := .venv/bin
# Each stamp marks a finished install, which is redone when the pins change.
RUNTIME := .venv/.runtime
DEVELOPMENT := .venv/.development
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: help run test lint format protos bench soak constraints

help: ## List the targets
	@grep -E '^[a-z]+:.*##' Makefile | sed -E 's/:.*## /\t/'

# The command travels in the environment, so that neither make nor the shell expands it.
unexport CMD
run: export SHELLGATE_COMMAND := $(value CMD)
run: $(RUNTIME) ## Run a command under the policy: make run CMD='git status'
	@command=$$SHELLGATE_COMMAND; unset SHELLGATE_COMMAND MAKEFLAGS MAKELEVEL MFLAGS; \
		exec $(BIN)/shellgate run -- "$$command"

test: $(DEVELOPMENT) ## Run the tests
	$(BIN)/pytest --numprocesses=auto --dist=loadfile $(ARGS)

lint: $(DEVELOPMENT) ## Check style, types, imports and protos
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	$(BIN)/buf format --diff --exit-code protos

format: $(DEVELOPMENT) ## Format the code
	$(BIN)/ruff check --fix --select I .
	$(BIN)/ruff format .
	$(BIN)/buf format --write protos

protos: $(DEVELOPMENT) ## Generate the stubs of every language
	scripts/generate-python-stubs

bench: $(DEVELOPMENT) ## Measure shellgate beside its peers: see docs/performance.md
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(DEVELOPMENT) ## Make 20,000 mixed calls with random faults
	SHELLGATE_SOAK_CALLS=20000 $(BIN)/pytest --capture=no --timeout=3600 tests/daemon/test_soak.py

constraints: $(DEVELOPMENT) ## Pin the versions that are installed now
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(RUNTIME): pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing shellgate into .venv" >&2
	@$(INSTALL) --editable .
	@touch $@

$(DEVELOPMENT): pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing shellgate and its development tools into .venv" >&2
	@$(INSTALL) --editable '.[dev]'
	@touch $@ $(RUNTIME)
