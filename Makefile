PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Libraries are compiled when first imported. Without their bytecode, each command would recompile TensorFlow.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint wheels

demo: .venv/installed
	$(BIN)/python re_bgru_2att/train.py

# Each worker has one core, on which the thread pools of TensorFlow and OpenMP would only compete.
test: export TF_NUM_INTRAOP_THREADS = 1
test: export TF_NUM_INTEROP_THREADS = 1
test: export OMP_NUM_THREADS = 1
test: .venv/installed
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# To install on a machine with the same platform: pip install dist/*.whl
wheels:
	rm -rf dist
	$(PYTHON) -m venv --clear build/tools
	build/tools/bin/pip install --quiet --disable-pip-version-check build
	build/tools/bin/python -m build --quiet
	build/tools/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist packaging/gensim

.venv/installed: pyproject.toml setup.py .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'
	touch $@
