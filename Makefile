PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install demo test lint

install: .venv/.installed

# pyiqa's dependencies bring two builds of OpenCV, which share their files. The headless one goes
# in last, because the other does not import on a machine with no display libraries.
.venv/.installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --upgrade pip
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[pipeline,dev]'
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --force-reinstall --no-deps opencv-python-headless
	touch $@

data: | .venv/.installed
	.venv/bin/emb3dm demo-data data

demo: install data
	.venv/bin/dvc repro
	.venv/bin/dvc metrics show

test: install
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadfile

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
