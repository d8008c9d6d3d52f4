PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest

.PHONY: demo test test-oldest lint benchmark archive

demo: .venv/runtime.stamp  ## Segment generated scans, and print where the reports are
	$(BIN)/neurospine demo -o demo --overwrite

test: .venv/dev.stamp  ## Run the tests; pass pytest's own arguments as ARGS
	$(BIN)/pytest $(ARGS)

test-oldest: $(OLDEST)/stamp  ## Run the engine's tests on the oldest libraries that Slicer brings
	$(OLDEST)/bin/pytest -p pillow_avif $(or $(ARGS),Testing/engine)

lint: .venv/dev.stamp  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/benchmarks.stamp  ## Measure accuracy and speed; choose some as ARGS
	$(BIN)/python -m Testing.benchmarks $(ARGS)

archive: .venv/runtime.stamp  ## Build the extension for Slicer's "Install from file"
	$(BIN)/python Resources/package.py archive

# The release of torch that the figures were measured with. `make TORCH=torch demo` takes the newest.
TORCH ?= torch==2.13.0

.venv/runtime.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/%.stamp: .venv/runtime.stamp
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

# MONAI 1.4 asks for numpy 1, and runs on Slicer's numpy 2 all the same.
$(OLDEST)/stamp: Testing/oldest.txt
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --requirement $<
	$(OLDEST)/bin/pip install --quiet --no-deps monai==1.4.0 --editable .
	touch $@
