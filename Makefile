PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-base
	$(BIN)/assembly run AssemblyGrid-Coalition-hard-v1 --instances test \
		--policy centralized --policy geometry_aware --policy parallel_aware \
		--policy greedy --policy random --video out/demo.gif --overwrite

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python benchmarks/grid_speed.py --json benchmarks/grid_speed.json
	$(BIN)/python benchmarks/training_speed.py --json benchmarks/training_speed.json
	$(BIN)/python benchmarks/chain_speed.py --json benchmarks/chain_speed.json
	$(BIN)/python benchmarks/world_speed.py --repeats 11 --json benchmarks/world_speed.json
	$(BIN)/python benchmarks/mcp_speed.py --json benchmarks/mcp_speed.json

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
