PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
IMAGE ?= emb3dm:$(VERSION)
SERVE_IMAGE ?= emb3dm-serve:$(VERSION)
BUILD_OPTIONS ?=
BUILD = buildah build --layers --isolation chroot --file docker/Dockerfile $(BUILD_OPTIONS)

.PHONY: install tools demo test lint image image-test

install: .venv/.installed

# pyiqa's dependencies bring two builds of OpenCV, which share their files. The headless one goes
# in last, because the other does not import on a machine with no display libraries.
.venv/.installed: pyproject.toml constraints.txt .python-version
	test -x .venv/bin/python$(PYTHON_VERSION) || $(PYTHON) -m venv --clear .venv
	.venv/bin/python -m pip install --quiet --upgrade pip
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[pipeline,kubeflow,deepspeed,export,dev]'
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --force-reinstall --no-deps opencv-python-headless
	touch $@

data: | .venv/.installed
	.venv/bin/emb3dm demo-data data

demo: install data
	.venv/bin/dvc repro
	.venv/bin/dvc metrics show

# The real servers that tests start. Without micromamba, tests look on the PATH or are skipped.
tools: $(if $(shell command -v micromamba),.tools/bin/minio)

.tools/bin/minio:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools --channel conda-forge \
		minio-server etcd kubernetes-server kubernetes-client docker-compose

test: install tools
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

image:
	$(BUILD) --tag $(IMAGE) .

image-test: install tools image
	$(BUILD) --target serve --tag $(SERVE_IMAGE) .
	EMB3DM_IMAGE=$(IMAGE) EMB3DM_SERVE_IMAGE=$(SERVE_IMAGE) .venv/bin/pytest tests/deploy/test_image.py
