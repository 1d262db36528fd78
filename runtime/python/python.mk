PYTHON_PACKAGE := runtime/python
PYTHON_BIN := $(abspath $(PYTHON_PACKAGE))/.venv/bin
PYTHON_TOOLS := $(PYTHON_PACKAGE)/.venv/installed
TEST_WHEELS := $(TARGET)/test-wheels

.PHONY: wheel test-python lint-python

test: test-python
lint: lint-python

wheel: $(PYTHON_TOOLS)
	cd $(PYTHON_PACKAGE) && $(PYTHON_BIN)/maturin build --locked --interpreter $(PYTHON_BIN)/python \
		--release --strip --target-dir $(TARGET) --out $(TARGET)/wheels

# The tests run against an installed wheel, as users do. These flags select the features that `cargo test --workspace`
# does, so the two share one build.
test-python: $(PYTHON_TOOLS)
	cargo build --workspace --locked --lib --bins --tests
	rm -rf $(TEST_WHEELS)
	$(PYTHON_BIN)/python $(PYTHON_PACKAGE)/tests/pack.py $(TARGET)/debug $(TEST_WHEELS)
	$(PYTHON_BIN)/pip install --quiet --no-index --force-reinstall $(TEST_WHEELS)/*.whl
	cd $(PYTHON_PACKAGE) && AURA_BIN=$(TARGET)/debug/aura AURA_WHEELS=$(TEST_WHEELS) $(PYTHON_BIN)/pytest --quiet

# The root's `lint` runs ruff over the whole tree.
lint-python: $(PYTHON_TOOLS)
	cd $(PYTHON_PACKAGE) && $(PYTHON_BIN)/mypy --strict aura ../../policies/booking

$(PYTHON_TOOLS): $(PYTHON_PACKAGE)/requirements.txt | setup-tests
	python3 -m venv $(@D)
	$(PYTHON_BIN)/pip install --quiet --requirement $<
	touch $@
