NAME = @NAME@
VERSION = 0.1.0
PLUGIN_DIR ?= $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/runner/plugins
CFLAGS ?= -O2 -g -Wall -Wextra

# The runner that wrote this file comes first; elsewhere, the installed one is used.
RUNNER ?= $(shell command -v '@RUNNER@' || echo runner)
RUNNER_CFLAGS := $(shell PKG_CONFIG_PATH="$$PKG_CONFIG_PATH:"'@LIBDIR@:@LIBDIR@/pkgconfig' \
	pkg-config --cflags runner)

$(NAME).so: $(NAME).c
	$(CC) -std=c11 -fPIC -fvisibility=hidden -DRN_PLUGIN_VERSION='"$(VERSION)"' \
		$(RUNNER_CFLAGS) $(CFLAGS) -shared -Wl,-z,defs $(LDFLAGS) -o $@ $< -lm

check: $(NAME).so
	RUNNER='$(RUNNER)' sh test.sh

install: $(NAME).so
	install -D -m 644 -t '$(PLUGIN_DIR)/$(NAME)' $<
	install -D -m 644 -t '$(PLUGIN_DIR)/$(NAME)/configs' configs/*.ini

clean:
	rm -f $(NAME).so

.PHONY: check install clean
