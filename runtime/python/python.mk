PYTHON_PACKAGE := runtime/python
PYTHON_BIN := $(abspath $(PYTHON_PACKAGE))/.venv/bin
PYTHON_TOOLS := $(PYTHON_PACKAGE)/.venv/installed
MATURIN := cd $(PYTHON_PACKAGE) && $(PYTHON_BIN)/maturin build --locked --interpreter $(PYTHON_BIN)/python

.PHONY: wheel test-python lint-python

test: test-python
lint: lint-python

wheel: $(PYTHON_TOOLS)
	$(MATURIN) --release --strip --target-dir $(TARGET) --out $(TARGET)/wheels

# The tests run against an installed wheel, as users do.
test-python: $(PYTHON_TOOLS)
	cargo build --locked
	rm -rf $(TARGET)/test-wheels
	$(MATURIN) --target-dir $(TARGET) --compatibility linux --auditwheel skip --compression-level 1 --out $(TARGET)/test-wheels
	$(PYTHON_BIN)/pip install --quiet --no-index --force-reinstall $(TARGET)/test-wheels/*.whl
	cd $(PYTHON_PACKAGE) && AURA_BIN=$(TARGET)/debug/aura AURA_WHEELS=$(TARGET)/test-wheels $(PYTHON_BIN)/pytest --quiet

# The root's `lint` runs ruff over the whole tree.
lint-python: $(PYTHON_TOOLS)
	cd $(PYTHON_PACKAGE) && $(PYTHON_BIN)/mypy --strict aura ../../policies/booking

$(PYTHON_TOOLS): $(PYTHON_PACKAGE)/requirements.txt | setup-tests
	python3 -m venv $(@D)
	$(PYTHON_BIN)/pip install --quiet --requirement $<
	touch $@
