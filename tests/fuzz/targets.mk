# Included by the Makefile.
.PHONY: fuzz soak

fuzz: $(VENV)/.built $(VENV)/.extra-test  ## Fuzz the parsers; needs Debian's clang, libclang-rt-dev, libjpeg-dev, libjpeg-turbo-progs and zlib1g-dev
	$(BIN)/python -c 'import atheris' 2>/dev/null || $(INSTALL) atheris
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python tests/fuzz/campaign.py $(ARGS)

soak: $(VENV)/.built test-frameworks  ## Ten minutes of bad files and abandoned iterators; fails if a loader leaks
	$(BIN)/python benchmarks/soak.py $(ARGS)
