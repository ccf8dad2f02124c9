PYTHON ?= python3
BIN := .venv/bin
JOBS ?= 2

.PHONY: prove test side-conditions notebooks benchmark
.PRECIOUS: .venv/with-%

# Proves the catalogue.
prove: .venv/installed
	$(BIN)/tosa-verify prove

# Tests that need mlir-opt or Arm's tools skip where those are missing.
test: .venv/with-test
	$(BIN)/python -m pytest -n $(JOBS)

# Fails if a side condition of the kernel can be disabled without a test noticing.
side-conditions: .venv/with-test
	$(BIN)/python -m benchmarks.side_conditions

# As root, add LAB_FLAGS=--allow-root.
notebooks: .venv/with-notebook
	$(BIN)/jupyter lab $(LAB_FLAGS) notebooks

benchmark: .venv/installed
	$(BIN)/python -m benchmarks.run

$(BIN)/pip:
	$(PYTHON) -m venv .venv

INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

# pip does not compile an editable install, and where Python may not cache, each start would.
.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	$(BIN)/python -m compileall -q tosa_verify proofs
	touch $@

.venv/with-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@
