PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
SEKMET := .peers/sekmet

.PHONY: install demo dev test check profiles

install: .venv/installed

demo: install
	$(BIN)/radobs demo

dev: .venv/installed-dev

test: dev $(SEKMET)/bin/sekmet
	$(BIN)/pytest -q

check: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node.js. SUSHI fetches the FHIR R4 package unless it is in ~/.fhir already.
profiles:
	npx --yes fsh-sushi@3.21.1 build fhir_profiles/fsh --snapshot --out build/profiles
	cp build/profiles/fsh-generated/resources/*.json fhir_profiles/generated/

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[dev]'
	touch $@ .venv/installed

# The FHIR server of the end-to-end tests, apart so that its dependencies are not mistaken for ours.
$(SEKMET)/bin/sekmet:
	$(PYTHON) -m venv $(SEKMET)
	$(SEKMET)/bin/pip install --quiet sekmet-fhir==0.1.1
