# `make demo` and `make test` need only Python 3.11 or later. They install the rest into .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The Pythons of `make smoke`: that of `requires-python`, and the newest for which our libraries have wheels.
LOWEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15

# Without bytecode, each process that a test starts would compile its libraries' source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test smoke smoke-lowest smoke-newest lint docs manual kernels wasm clean
.PRECIOUS: $(VENV)/.installed-%

demo: $(VENV)/.installed-demo
	$(BIN)/seenit demo $(ARGS)

test: $(VENV)/.installed-test
	$(BIN)/seenit warm
	$(BIN)/python -m pytest -q -n auto --dist worksteal $(ARGS)

smoke: smoke-lowest smoke-newest

# This one runs the checkout itself, and so shares its compiled kernels with `make test`.
smoke-lowest: $(VENV)/.installed-test
	.ci/smoke $(VENV) $(LOWEST_PYTHON) lowest-direct --editable

smoke-newest: $(VENV)/.installed-test
	.ci/smoke $(VENV) $(NEWEST_PYTHON) highest

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-demo
	$(BIN)/python -m docs.cli_reference
	$(BIN)/python -m docs.api_reference

# The manual as a searchable site, in manual/. To read it: python -m http.server --directory manual
manual: $(VENV)/.installed-docs
	$(BIN)/zensical build --strict --clean

# The list that `seenit warm` follows, from the calls that the tests make. Run it after changing a kernel's types.
kernels: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -n auto -p tools.kernel_list $(ARGS)

# The scanner's module. It needs LLVM's wasm-ld, and takes a few minutes.
wasm: $(VENV)/.installed-demo
	$(BIN)/python -m tools.wasm

clean:
	rm -rf .venv seenit-demo dist manual

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("seenit needs Python 3.11 or later: try `make PYTHON=python3.12`.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	@echo "Installing seenit and its libraries into $(VENV). This takes a minute or two, once."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
