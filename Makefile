PYTHON ?= python$(shell cat .python-version)
CORES ?= $(shell getconf _NPROCESSORS_ONLN)
PROFILE ?= quick
BIN := .venv/bin
ENV := .venv/.installed
CONSTRAINTS := .venv/constraints.txt
SUITE := $(BIN)/python -m workflow.suite
NNCDE := $(BIN)/nncde
REPRODUCE := $(NNCDE) reproduce --cores $(CORES)
PROFILES := quick paper wide conformance

.PHONY: $(PROFILES) resume test lint check verify tables promote tolerances report bench \
	data test-data test-wheel test-slurm install

$(PROFILES): $(ENV)
	@$(REPRODUCE) --profile $@ $(if $(CONFIG),--config $(CONFIG))

# Run only what the committed paper reference lacks.
resume: $(ENV)
	@$(REPRODUCE) --config config/resume.yaml

install: $(ENV)

$(BIN)/python:
	@$(PYTHON) --version >/dev/null 2>&1 || { echo "$(PYTHON) is missing. Get it with:" \
		"micromamba create -p ./.venv -f environment.yml" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# Without its line of the lock file, conda's CPU build of torch is retained.
$(ENV): pyproject.toml requirements.lock | $(BIN)/python
	sed '$(if $(wildcard .venv/conda-meta/pytorch-*),/^torch==/d)' requirements.lock >$(CONSTRAINTS)
	$(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS) --editable '.[suite,slurm,dev]'
	touch $@

test: $(ENV)
	$(BIN)/pytest -q -n $(CORES) -m "not wheel and not slurm"

data: $(ENV)
	$(SUITE) data

# The tests that `make test` skips until the data are downloaded.
test-data: data
	$(BIN)/pytest -q -n $(CORES) -m data --require-data

test-wheel test-slurm: test-%: $(ENV)
	$(BIN)/pytest -q -m $*

lint: $(ENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python .ci/check_docstrings.py
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

check: $(ENV)
	$(NNCDE) check --profile quick --cores $(CORES)

verify: $(ENV)
	for profile in $(PROFILES); do $(NNCDE) tables --profile $$profile --check || exit; done
	$(SUITE) verify

tables: $(ENV)
	for profile in $(PROFILES); do $(NNCDE) tables --profile $$profile || exit; done

promote: $(ENV)
	$(NNCDE) promote --profile $(PROFILE) --keep-tolerances $(if $(CONFIG),--config $(CONFIG))

tolerances: quick
	$(NNCDE) promote --profile quick --cores $(CORES)
	$(SUITE) tolerances

# With the finished run's identifier, Snakemake reports its jobs instead of planning new ones.
report: $(ENV)
	NNCDE_RUN_ID=$(lastword $(sort $(notdir $(wildcard results/runs/$(PROFILE)/jobs/*)))) \
		$(BIN)/snakemake --config profile=$(PROFILE) --report results/runs/$(PROFILE)/report.html

bench: $(ENV)
	$(BIN)/python -m benchmarks.run $(ARGS)
