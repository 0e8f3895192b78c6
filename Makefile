PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo test test-platforms lint install

demo: install
	fewlabel demo --engine spark

test: install
	pytest tests --ignore tests/platforms -m "not thorough" --durations 10

test-platforms: install
	$(VENV)/bin/pip install --quiet --no-compile --constraint constraints.txt --editable ".[embed]"
	pytest tests/platforms
	pytest tests --ignore tests/platforms -m thorough

lint: install
	ruff check .
	ruff format --check .
	mypy
	lint-imports

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable ".[spark,test]"
	touch $@
