# Every target sets up what it needs in .venv. CONSTRAINTS=constraints.txt installs the pinned versions.
# FROM=wheel installs the wheel of `make dist` there, and not the checkout itself.
PYTHON ?= python3
VENV ?= .venv
FROM ?= checkout
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))
INSTALL := $(PIP_INSTALL) --quiet
CXX_FILES := $(shell find native tests -name '*.cpp' -o -name '*.h')
COMPILED_FILES := pyproject.toml CMakeLists.txt native/CMakeLists.txt $(filter native/%,$(CXX_FILES))
PACKAGED_FILES := $(COMPILED_FILES) CHANGELOG.md LICENSE README.md Makefile constraints.txt mkdocs.yml \
  $(shell find benchmarks docs examples src tests -type f -not -path '*/__pycache__/*')
EXTRAS := core+cluster+docs+gpu+heic+lint+remote+rivals+storage+tables+test+test-frameworks+video

.PHONY: run serve cluster remote video tables heic gpu minio test test-gpu test-frameworks rivals ffcv storage
.PHONY: extras dist wheels test-install docs lint format clean

run: $(VENV)/.built  ## Race the loaders; for example ARGS="--data photos --workers 1,2"
	$(BIN)/headrace run loader $(or $(ARGS),--rounds 3)

serve: $(VENV)/.built  ## The dashboard
	$(BIN)/headrace serve $(ARGS)

test: $(VENV)/.built $(VENV)/.extra-cluster+heic+remote+tables+test+video  ## On every core; ARGS="-n 0" uses one
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile $(ARGS)

test-gpu: $(VENV)/.built $(VENV)/.extra-test $(VENV)/.extra-gpu  ## The tests that need an NVIDIA GPU
	$(BIN)/python -m pytest tests/gpu $(ARGS)

rivals: $(VENV)/.built $(VENV)/.extra-rivals  ## The libraries that our engines race: about 8 GB

# FFCV gets an environment of its own. That also sees the packages of .venv, to share its PyTorch.
ffcv:  ## The loader race's FFCV, in build/ffcv; needs Debian's libopencv-dev, libturbojpeg0-dev and pkg-config
	@pkg-config --exists opencv4 libturbojpeg || { echo "FFCV builds against OpenCV and libturbojpeg: apt-get install libopencv-dev libturbojpeg0-dev pkg-config" >&2; exit 1; }
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m venv --clear build/ffcv
	for folder in build/ffcv/lib/python*/site-packages; do echo "$(abspath $(VENV))/$${folder#build/ffcv/}" > $$folder/shared.pth; done
	build/ffcv/bin/python -m pip install --quiet assertpy fastargs numba opencv-python-headless pillow psutil pytorch-pfn-extras terminaltables torch torchvision tqdm
	build/ffcv/bin/python -m pip install --quiet --no-deps ffcv==1.0.2  # Its own list has the OpenCV that needs a display's libraries.
	@echo "To race it: export HEADRACE_PYTHON_FFCV=$(abspath build/ffcv/bin/python)"

storage: $(VENV)/.built $(VENV)/.extra-storage  ## The libraries of the storage race

cluster remote video tables heic gpu: %: $(VENV)/.built $(VENV)/.extra-%  ## The other extras

minio: build/minio/bin/minio  ## The S3 server of the tests, from conda-forge

build/minio/bin/minio:
	$(or $(shell which micromamba mamba conda | head -1),$(error MinIO needs micromamba, mamba or conda)) \
	  create --yes --quiet --prefix $(abspath build/minio) --override-channels --channel conda-forge minio-server

test-frameworks: $(VENV)/.extra-test-frameworks  ## JAX and Lightning, without which their tests skip

extras: $(VENV)/.extra-$(EXTRAS)  ## Every extra, in one run of pip

dist: dist/.built  ## The source distribution, and a manylinux wheel compiled from it, in dist/

wheels: $(VENV)/.extra-wheels  ## Wheels for old versions of glibc too, in wheelhouse/; needs Docker
	$(BIN)/cibuildwheel $(ARGS)

test-install: dist $(VENV)/.extra-test $(VENV)/.extra-lint  ## Each way to install, in a clean environment
	$(BIN)/python -m pytest tests/install/distributions.py tests/install/clean_installs.py $(ARGS)

docs: $(VENV)/.built $(VENV)/.extra-docs  ## The manual as a site, in build/site; fails on a broken link
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

lint: $(VENV)/.built $(VENV)/.extra-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

format: $(VENV)/.extra-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CXX_FILES)

include tests/fuzz/targets.mk

clean:
	rm -rf $(VENV) build dist wheelhouse

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Headrace needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

ifeq ($(FROM),wheel)
$(VENV)/.built: dist/.built $(VENV)/.extra-core $(VENV)/.from-wheel
	$(INSTALL) --force-reinstall --no-deps dist/*.whl
	@touch $@
else
$(VENV)/.built: $(COMPILED_FILES) $(VENV)/.extra-core $(VENV)/.from-checkout
	$(PIP_INSTALL) --verbose --no-deps --editable .
	@touch $@
endif

# Newer than .built whenever FROM has changed.
$(VENV)/.from-checkout $(VENV)/.from-wheel: | $(BIN)/python
	@rm -f $(VENV)/.from-*
	@touch $@

dist/.built: $(PACKAGED_FILES) | $(VENV)/.extra-dist
	rm -rf dist
	$(BIN)/python -m build --quiet $(if $(CONSTRAINTS),--dependency-constraints-txt $(CONSTRAINTS))
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl
	@touch $@

# Installs the lists of one extra, or of several joined by +, which does not compile the package again.
$(VENV)/.extra-%: pyproject.toml | $(BIN)/python
	@$(BIN)/python -c '$(LIST_EXTRAS)' $(subst +, ,$*) > $@.txt
	$(INSTALL) --requirement $@.txt
	@touch $@ $(addprefix $(VENV)/.extra-,$(subst +, ,$*))

LIST_EXTRAS := import sys, tomllib; \
  project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
  extras = dict(project["optional-dependencies"], core=project["dependencies"]); \
  print(*(line for name in sys.argv[1:] for line in extras[name]), sep="\n")
