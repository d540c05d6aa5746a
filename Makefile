# Each target installs what it needs into $(VENV), and again when pyproject.toml changes.

PYTHON ?=
VENV ?= .venv
# In the order of their names, the long browser tests start first and short ones fill the end.
TESTS ?= -n 2 --dist loadfile --no-loadscope-reorder
BIN := $(VENV)/bin
PROJECT := --editable ".[lab,image,ja,dask]"
PYTHONS := $(or $(PYTHON),python3 python3.15 python3.14 python3.13 python3.12 python3.11 python)
AS_ROOT := $(if $(filter 0,$(shell id -u)),--allow-root)
NPM := $(shell command -v npm)
NEURAL := $(VENV)/neural
# Each kernel and worker that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo bundle test test-hosts test-neural test-lowest test-newest lint types docs bench

help:
	@echo "make demo         open the quickstart notebook in JupyterLab"
	@echo "make test         run the tests (some of them: make test TESTS=tests/data)"
	@echo "make test-hosts   run the browser scenarios on every host (some: HOSTS=firefox)"
	@echo "make test-neural  test PyTorch, Keras and Hugging Face models (downloads about 1 GB)"
	@echo "make test-lowest  run the tests on the lowest versions that pyproject.toml allows"
	@echo "make test-newest  run the tests on the newest versions (choose with PYTHON=python3.15)"
	@echo "make bundle       build pdlime_widgets/static from js/ (needs npm)"
	@echo "make lint         check style, imports and that the bundle is fresh (needs npm)"
	@echo "make types        check types (needs npm)"
	@echo "make docs         build the manual and its API reference into site/"
	@echo "make bench        run the benchmarks (some of them: make bench SUITES=dependence)"

demo: $(VENV)/.demo
	$(BIN)/python -m jupyterlab --ip=127.0.0.1 $(AS_ROOT) --notebook-dir=notebooks notebooks/quickstart.ipynb

# The accessibility test takes axe-core from js/node_modules, and skips without it.
test: $(VENV)/.test $(if $(NPM),js/node_modules/.installed)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(TESTS)

test-hosts: $(VENV)/.test
	PDLIME_HOSTS="$(or $(HOSTS),all)" OMP_NUM_THREADS=1 $(BIN)/python -m pytest tests/browser/test_scenarios.py

test-neural: $(NEURAL)/.installed
	KERAS_BACKEND=jax OMP_NUM_THREADS=1 $(NEURAL)/bin/python -m pytest -p no:cacheprovider tests/neural

# Only the project's own requirements are pinned: the test tools declare no lower bounds.
# The extra `lab` needs ipywidgets 8, so the browser's scenarios run in Notebook 6.
test-lowest: $(VENV)/.test
	$(BIN)/uv venv --clear --python 3.11 $(VENV)/lowest
	$(BIN)/uv pip compile --quiet --python $(VENV)/lowest --resolution lowest-direct \
		--no-deps --extra image --extra ja --extra dask pyproject.toml > $(VENV)/lowest/pins.txt
	$(BIN)/uv pip install --compile-bytecode --python $(VENV)/lowest \
		--constraint $(VENV)/lowest/pins.txt --editable ".[image,ja,dask]" --group test
	OMP_NUM_THREADS=1 $(VENV)/lowest/bin/python -m pytest --ignore tests/browser $(TESTS)
	UV_CONSTRAINT=$(abspath $(VENV))/lowest/pins.txt $(MAKE) test-hosts HOSTS=colab-versions

# A new Python may have only a pre-release wheel of scikit-image, which is slow to compile.
test-newest: $(VENV)/.test
	$(BIN)/uv venv --clear --python $(or $(PYTHON),$(BIN)/python) $(VENV)/newest
	$(BIN)/uv pip install --compile-bytecode --python $(VENV)/newest \
		--upgrade --only-binary scikit-image $(PROJECT) --group test
	OMP_NUM_THREADS=1 $(VENV)/newest/bin/python -m pytest $(TESTS)

lint: $(VENV)/.lint js/node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	cd js && npm run lint
	@fresh=$$(mktemp -d); trap 'rm -r "$$fresh"' EXIT; \
	(cd js && npm run --silent build -- --outdir="$$fresh") && diff -rq "$$fresh" pdlime_widgets/static \
		|| { echo "pdlime_widgets/static is stale: run make bundle." >&2; exit 1; }

bundle: js/node_modules/.installed
	cd js && npm run build

types: $(VENV)/.lint js/node_modules/.installed
	$(BIN)/mypy
	cd js && npm run types

docs: $(VENV)/.test
	$(BIN)/mkdocs build --strict -f .mkdocs.yml

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(SUITES)

$(VENV)/.created:
	@for python in $(PYTHONS); do \
		if $$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then \
			echo "$$python -m venv $(VENV)"; exec $$python -m venv $(VENV); \
		fi; \
	done; \
	echo "pdlime_widgets needs Python 3.11 or newer, and found none among: $(PYTHONS)." >&2; \
	echo "Install one, or name it: make $(MAKECMDGOALS) PYTHON=/path/to/python3.11" >&2; \
	exit 1
	@touch $@

$(VENV)/.demo: pyproject.toml $(VENV)/.created
	$(BIN)/python -m pip install $(PROJECT)
	@touch $@

# pip reads dependency groups from version 25.1.
$(VENV)/.installers: $(VENV)/.created
	$(BIN)/python -m pip install --quiet "pip>=25.1" uv
	@touch $@

# Each stamp is a dependency group.
$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml $(VENV)/.installers
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV) $(PROJECT) --group $*
	@touch $@

# Its own environment, so that the other tests can run meanwhile, and mypy never reads torch.
# pip's settings may point to a CPU build of torch. uv does not read them, but keeps what it finds.
$(NEURAL)/.installed: pyproject.toml $(VENV)/.installers
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(NEURAL)
	$(BIN)/python -m pip --python $(NEURAL) install --quiet --no-deps --no-compile --group neural
	$(BIN)/uv pip install --quiet --python $(NEURAL) --editable ".[image]" --group neural \
		hypothesis pytest pytest-timeout
	@touch $@

# mypy reads the types of the libraries that the tests install, and benchmarks use them as peers.
$(VENV)/.lint $(VENV)/.bench: $(VENV)/.test

js/node_modules/.installed: js/package.json
	@test -n "$(NPM)" || { echo "Checking js/ needs npm: install Node.js 20 or newer." >&2; exit 1; }
	cd js && npm install --no-audit --no-fund
	@touch $@
