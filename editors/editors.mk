EDITOR_PACKAGES := editors/vscode/node_modules/.package-lock.json

.PHONY: vsix test-editors

test: test-editors

# The extension for VS Code, as editors/vscode/dist/aura.vsix.
vsix: $(EDITOR_PACKAGES)
	npm --prefix editors/vscode run package

# The language server through Microsoft's client library, the highlighting through VS Code's own tokenizer, and the package.
test-editors: vsix
	cargo build --locked
	AURA=$(TARGET)/debug/aura node --test --test-timeout=600000 editors/vscode/test/*.test.mjs
