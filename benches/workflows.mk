# The rival of the `workflows` suite, in an environment of its own.
GEBRA := $(TARGET)/gebra/bin/gebra

bench: $(GEBRA)

$(GEBRA):
	python3 -m venv $(TARGET)/gebra
	$(TARGET)/gebra/bin/pip install --quiet gebra==0.1.1
