# A hook pack that builds from the installed headers alone. Against a build tree:
#   PKG_CONFIG_PATH=path/to/build make
PLUGIN_DIR ?= $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/runner/plugins
FLAGS := -O2 -Wall -Wextra -fPIC -fvisibility=hidden -shared -Wl,-z,defs \
	-DRN_PLUGIN_VERSION='"1.0"' $(shell pkg-config --cflags runner)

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

# It does not replace a config that has been edited where it was installed.
install: all
	@for file in configs/*.ini; do old='$(PLUGIN_DIR)/pack'/$$file; \
		test ! -e "$$old" || cmp -s "$$file" "$$old" || \
		{ echo "$$old differs from $$file; move it away first" >&2; exit 1; }; done
	install -D -m 644 -t '$(PLUGIN_DIR)/pack' $(MODULES)
	install -D -m 644 -t '$(PLUGIN_DIR)/pack/configs' configs/*.ini

clean:
	rm -f *.so

.PHONY: all install clean
