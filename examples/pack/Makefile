# A pack that builds from the installed headers alone. Against a build tree:
#   PKG_CONFIG_PATH=path/to/build make
VERSION := $(shell sed -n 's/^version = //p' pack.ini)
PLUGIN_DIR ?= $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/runner/plugins
FLAGS := -O2 -Wall -Wextra -fPIC -fvisibility=hidden -shared -Wl,-z,defs \
	-DRN_PLUGIN_VERSION='"$(VERSION)"' $(shell pkg-config --cflags runner)

MODULES = $(patsubst %.c,%.so,$(wildcard *.c))
MODULES += $(if $(shell command -v $(CXX)),weight_norm.so)
MODULES += $(if $(shell command -v rustc),step_limit.so)

all: $(MODULES)

%.so: %.c
	$(CC) -std=c11 -DRN_ABI_NEEDED=1 $(FLAGS) $(CFLAGS) -o $@ $< -lm

%.so: %.cpp
	$(CXX) -std=c++20 $(FLAGS) -Wno-missing-field-initializers $(CXXFLAGS) -o $@ $<

%.so: %.rs
	rustc --edition 2021 --crate-type cdylib -O -C panic=abort -C strip=symbols -o $@ $<

# The receipt lists what has been installed, with checksums, so that a file that has been changed
# since is neither replaced nor removed.
FILES = $(MODULES) pack.ini $(wildcard configs/*.ini)
INSTALLED = $(PLUGIN_DIR)/pack
UNCHANGED = $$(cd '$(INSTALLED)' 2>/dev/null && sha256sum -c .installed 2>/dev/null | sed -n 's/: OK$$//p')

install: all
	@for file in $(filter %.ini,$(FILES)); do old='$(INSTALLED)'/$$file; \
		test ! -e "$$old" || cmp -s "$$file" "$$old" || echo "$(UNCHANGED)" | grep -qxF "$$file" || \
		{ echo "$$old differs from $$file; move it away first" >&2; exit 1; }; done
	install -D -m 644 -t '$(INSTALLED)' $(MODULES) pack.ini
	install -D -m 644 -t '$(INSTALLED)/configs' configs/*.ini
	sha256sum $(FILES) >>'$(INSTALLED)/.installed'

uninstall:
	@for file in $(UNCHANGED); do rm -fv '$(INSTALLED)'/"$$file" || exit; done
	rm -f '$(INSTALLED)/.installed'
	@test ! -d '$(INSTALLED)' || rmdir '$(INSTALLED)/configs' '$(INSTALLED)' 2>/dev/null || \
		test ! -d '$(INSTALLED)' || echo 'what was changed or added stays in $(INSTALLED)' >&2

clean:
	rm -f *.so

.PHONY: all install uninstall clean
