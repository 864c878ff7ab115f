# make run       install Rapport in .venv and start it. ARGS="doctor" runs another command.
# make test      run the tests. ARGS go to pytest.
# make lint      check style, types and the direction of imports.
# make compare   measure Rapport beside nanobot and Hermes Agent, which it installs in .peers.
# make messages  collect the text that people read in common/locales/messages.pot, for translators.
# make pins      bring deploy/constraints.txt in line with pyproject.toml. ARGS="--upgrade" for the newest.

VENV ?= .venv
PEERS ?= .peers
BIN := $(VENV)/bin
PINS := deploy/constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(PINS)
RECENT := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$name -c '$(RECENT)' 2>/dev/null && echo $$name && break; done)

.PHONY: run test lint compare messages pins

run: $(VENV)/.installed
	@exec $(BIN)/rapport $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

compare: $(VENV)/.installed-dev $(PEERS)/hermes/.installed $(PEERS)/nanobot/.installed
	@$(BIN)/python -m tests.benchmarks.peers --peers $(PEERS) $(ARGS)

# With no header and no line numbers, the file changes only when a message does.
messages: | $(BIN)/pip
	$(INSTALL) babel
	PYTHONPATH=. $(BIN)/pybabel --quiet extract --mapping-file pyproject.toml \
		--no-default-keywords --keyword tr --keyword tr_plural:1,2 \
		--omit-header --no-location --no-wrap --sort-output \
		--output-file common/locales/messages.pot adapters agent_core common gateway
	$(BIN)/python -m common.update_translations

pins: | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file $(PINS) $(ARGS)

$(VENV)/.installed: pyproject.toml $(PINS) | $(BIN)/pip
	@echo "Installing Rapport in $(VENV). The first time takes a minute or so."
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml $(PINS) | $(BIN)/pip
	@echo "Installing Rapport and its development tools in $(VENV)."
	@$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(PEERS)/%/.installed: tests/benchmarks/peers/%.txt | $(BIN)/pip
	@echo "Installing $* in $(@D)."
	@$(BIN)/python -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(BIN)/pip:
	@$(or $(PYTHON),false) -c '$(RECENT)' 2>/dev/null || { \
		echo "Rapport needs Python 3.11 or newer. Install it, or name it: make PYTHON=/path/to/python"; \
		exit 1; } >&2
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { \
		echo "$(PYTHON) lacks its venv module. On Debian or Ubuntu: sudo apt install $(notdir $(PYTHON))-venv"; \
		exit 1; } >&2
	@$(PYTHON) -m venv $(VENV)
