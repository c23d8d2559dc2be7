# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
WORKERS ?= 2
DIST ?= dist
GPU_TESTS ?= tests/backends/cuda tests/backends/webgl --ignore tests/backends/cuda/test_compiling.py
# Folders are listed too, so that deleting a file counts as a change.
SOURCES := CMakeLists.txt $(shell find src csrc -name __pycache__ -prune -o -print)
# Object files are kept between builds, so only the C++ that has changed is compiled again.
BUILD := --no-build-isolation '-Cbuild-dir=build/{wheel_tag}' $(BUILD_FLAGS)
CXX_FILES := $(shell find csrc tests -name '*.h' -o -name '*.cpp')

.PHONY: demo wheel docs lint format system-packages clean gpu gpu-checks
.PHONY: test test-cuda test-migrating test-oldest-torch
.PHONY: bench bench-jobs bench-sweep bench-training bench-wasm bench-webgl

demo: $(VENV)/.strew
	$(BIN)/python examples/import_graph.py

wheel: $(VENV)/.build-tools
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir $(DIST) . $(BUILD)

docs: $(VENV)/.strew $(VENV)/.group-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/docs
	@echo "The manual is at build/docs/index.html"

test: system-packages $(VENV)/.strew $(VENV)/.group-test
	$(BIN)/python -m pytest -n $(WORKERS) --dist loadfile $(PYTEST_FLAGS)

test-oldest-torch: $(VENV)/.strew
	VENV=$(VENV) .ci/oldest-torch $(PYTEST_FLAGS)

# The real kernels of the cuda backend with no GPU: in Triton's interpreter, and compiled to PTX.
test-cuda: $(VENV)/.strew $(VENV)/.group-test $(VENV)/.group-cuda
	TRITON_INTERPRET=1 $(MAKE) gpu-checks PYTHON=$(BIN)/python GPU_TESTS=tests/backends/cuda

# With a GPU. It builds with what $(PYTHON) has installed, and needs no network.
gpu:
	$(PYTHON) -m pip install --quiet --no-index --no-deps --no-build-isolation --upgrade \
	  --target build/gpu . $(BUILD_FLAGS)
	PYTHONPATH=build/gpu $(MAKE) gpu-checks

gpu-checks:
	$(PYTHON) -c "import strew; strew.set_backend('cuda'); strew.tensor([0])"
	$(PYTHON) -m strew check
	$(PYTHON) -m pytest $(GPU_TESTS) $(PYTEST_FLAGS)
	$(PYTHON) -m benchmarks.cuda $(BENCH_FLAGS)

test-migrating: system-packages $(VENV)/.strew $(VENV)/.torch-scatter
	cd tests/migrating/heavy/tfjs && npm install --no-package-lock --no-audit --no-fund
	$(BIN)/python -m pytest tests/migrating/heavy $(PYTEST_FLAGS)

lint: $(VENV)/.strew $(VENV)/.group-lint $(VENV)/.group-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy tools
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

format: $(VENV)/.group-lint
	PYTHONPATH=src $(BIN)/python -m tools.write_stub
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

bench: $(VENV)/.strew $(VENV)/.group-bench
	$(BIN)/python -m benchmarks.cpu $(BENCH_FLAGS)

bench-jobs: $(VENV)/.strew $(VENV)/.group-bench
	$(BIN)/python -m benchmarks.pyg --memory
	$(BIN)/python -W ignore -m benchmarks.labelled
	$(BIN)/python -m benchmarks.db_group_by
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.jax_steps

bench-sweep: $(VENV)/.strew $(VENV)/.group-bench
	$(BIN)/python -m benchmarks.small_calls
	$(BIN)/python -m benchmarks.every_op
	$(BIN)/python -m benchmarks.sweep
	$(BIN)/python -m benchmarks.growth

bench-training: $(VENV)/.strew $(VENV)/.group-bench
	$(BIN)/python -m benchmarks.training $(BENCH_FLAGS)

bench-wasm: $(VENV)/.strew
	$(BIN)/python -m benchmarks.wasm

bench-webgl: system-packages $(VENV)/.strew $(VENV)/.group-test
	cd benchmarks/webgl && npm install --no-package-lock --no-audit --no-fund
	$(BIN)/python -m benchmarks.webgl $(BENCH_FLAGS)

system-packages:
	@.ci/install-gl

clean:
	rm -rf $(VENV) build dist

$(VENV)/.made:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	touch $@

$(VENV)/.build-tools: $(VENV)/.made pyproject.toml
	$(BIN)/python -c "import sys, tomllib; \
	  print(*tomllib.load(sys.stdin.buffer)['build-system']['requires'], sep='\n')" \
	  < pyproject.toml > $@.txt
	$(INSTALL) -r $@.txt cmake ninja
	touch $@

$(VENV)/.strew: $(VENV)/.build-tools $(SOURCES)
	@test -f $@ || echo "Building strew, which takes a few minutes the first time."
	$(INSTALL) ".[all]" $(BUILD)
	touch $@

# torch_scatter comes as source, and its build imports the installed torch.
$(VENV)/.torch-scatter: $(VENV)/.group-test-migrating
	@echo "Building torch_scatter, which takes a few minutes."
	FORCE_ONLY_CPU=1 $(INSTALL) --no-build-isolation torch_scatter==2.1.2
	touch $@

$(VENV)/.group-%: $(VENV)/.made pyproject.toml
	$(INSTALL) --group $*
	touch $@
