PYTHON ?= python3
BIN := .venv/bin
VENV := .venv/.installed
CODE := operator cli tests
IN_CLUSTER := $(BIN)/reeval cluster exec
LOCK := $(BIN)/uv pip compile --quiet --universal --fork-strategy fewest --python-version 3.11.4 \
	--no-header --no-annotate pyproject.toml $(LOCK_FLAGS)

.PHONY: demo test test-unit lint soak bench generate lock cluster prepare small-model browser

demo: $(VENV)
	$(BIN)/reeval demo

test: prepare browser test-unit test-integration
	$(IN_CLUSTER) $(BIN)/pytest tests/e2e -m "not soak"

test-unit: $(VENV) .venv/harbor
	$(BIN)/pytest tests/unit

test-integration: $(VENV)
	$(BIN)/pytest tests/integration

lint: $(VENV)
	$(BIN)/ruff check $(CODE)
	$(BIN)/ruff format --check $(CODE)
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

soak: prepare small-model
	$(IN_CLUSTER) $(BIN)/pytest tests/e2e -m soak

# For some of the modules in tests/bench: make bench ONLY="git diff"
bench: cluster
	$(BIN)/python -m tests.support.prepare --bench
	$(IN_CLUSTER) $(BIN)/python -m tests.bench $(ONLY)

generate: $(VENV)
	$(BIN)/python -m reeval_operator.api.generate

# Keeps the locked versions that still fit. To move them all: make lock LOCK_FLAGS=--upgrade
lock: | $(BIN)/uv
	$(LOCK) --output-file requirements/runtime.txt
	$(LOCK) --extra dev --constraints requirements/runtime.txt --output-file requirements/dev.txt

cluster: $(VENV)
	$(BIN)/reeval cluster up

# What the cluster tests need from package registries.
prepare: cluster
	$(BIN)/python -m tests.support.prepare

# For the one test on a model that is not scripted. Its converter's packages stay out of .venv.
small-model: | $(BIN)/uv
	$(BIN)/uv run --quiet --no-project --isolated --python $(BIN)/python --with gguf==0.19.0 --with huggingface-hub \
		python -m tests.support.small_model_setup

# For the HTML report's tests.
browser:
	command -v chromedriver >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium-driver; }

# For its trajectory validator alone, which needs only pydantic.
.venv/harbor: | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --python-version 3.12 --no-deps --target $@ harbor==0.26.0

$(VENV): pyproject.toml requirements/dev.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --requirements requirements/dev.txt --editable .
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
