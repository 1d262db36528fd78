# `make bench SUITES="stateless history"` runs only those. `make bench RECORD=1` also writes the figures into docs/.
OPA := $(TARGET)/opa/bin/opa

.PHONY: bench

bench: build $(OPA) $(MCP_PACKAGES)
	@scripts/setup bench
	cargo build --release $(RIVALS)
	PATH="$(dir $(OPA)):$$PATH" $(TARGET)/release/aura-benches $(TARGET)/release/aura $(SUITES) $(if $(RECORD),--record docs)

$(OPA):
	@command -v micromamba >/dev/null || { \
	  echo "The benchmarks take OPA from conda-forge, with micromamba. Install that (https://mamba.readthedocs.io), then run this again." >&2; \
	  exit 1; }
	micromamba create --yes --quiet --prefix $(TARGET)/opa --override-channels --channel conda-forge opa

include benches/workflows.mk
