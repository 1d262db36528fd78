TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
MCP_PACKAGES := tests/mcp/node_modules/.package-lock.json
BROWSER_PACKAGES := tests/browser/node_modules/.package-lock.json
MCP_PYTHON := tests/mcp/.venv/installed
LINTERS := .venv/installed
RIVALS := --manifest-path benches/rivals/Cargo.toml --locked --target-dir $(TARGET)

.PHONY: build demo test lint setup setup-tests

build: setup
	cargo build --release --locked

demo: setup $(MCP_PACKAGES)
	cargo build --locked
	node policies/refunds/demo/run.mjs $(TARGET)/debug/aura

test: setup-tests $(MCP_PACKAGES) $(BROWSER_PACKAGES) $(MCP_PYTHON)
	cargo test --workspace --locked

lint: setup-tests $(LINTERS)
	cargo fmt --all --check
	cargo fmt --manifest-path benches/rivals/Cargo.toml --check
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy --strict scripts/figures
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy $(RIVALS) -- -D warnings

setup:
	@scripts/setup

setup-tests:
	@scripts/setup tests

%/node_modules/.package-lock.json: %/package-lock.json | setup
	npm ci --prefix $* --no-audit --no-fund

$(MCP_PYTHON): tests/mcp/requirements.txt
$(LINTERS): scripts/linters.txt
$(MCP_PYTHON) $(LINTERS): | setup-tests
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $^
	touch $@

include benches/bench.mk runtime/python/python.mk editors/editors.mk deploy/dist.mk
