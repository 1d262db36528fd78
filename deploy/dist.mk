# Packages, and what the tests of the tools for authors need.

AUTHORING_PACKAGES := tests/authoring/node_modules/.package-lock.json
AUTHORING_PYTHON := tests/authoring/.venv/installed

.PHONY: dist check-installs

dist: setup
	cargo build --release --locked --package aura-cli --package aura-sidecar
	deploy/package $(TARGET)/release $(TARGET)/dist

check-installs: dist $(MCP_PACKAGES)
	CARGO_TARGET_DIR=$(TARGET) scripts/check-installs $(TARGET)/dist

test: $(AUTHORING_PACKAGES) $(AUTHORING_PYTHON)

$(AUTHORING_PYTHON): tests/authoring/requirements.txt | setup-tests
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@
