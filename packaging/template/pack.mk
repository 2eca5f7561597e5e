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

# The receipt holds the checksums of what this pack has installed. Any other file is left alone,
# be it another pack's of the same name or a config that was edited in place.
INSTALLED = $(PLUGIN_DIR)/$(NAME)
RECEIPT = $(INSTALLED)/.installed-@ID@

install: $(NAME).so
	@for file in $< configs/*.ini; do \
		old='$(INSTALLED)'/$$file; \
		{ test ! -e "$$old" && test ! -L "$$old"; } || cmp -s "$$file" "$$old" || \
		grep -qsxF "$$(cd '$(INSTALLED)' && sha256sum "$$file")" '$(RECEIPT)' || \
		{ echo "$$old is not as this pack installed it; move it away first" >&2; exit 1; }; \
	done
	mkdir -p '$(INSTALLED)/configs'
	sha256sum $< configs/*.ini >>'$(RECEIPT)'
	install -m 644 -t '$(INSTALLED)' $<
	install -m 644 -t '$(INSTALLED)/configs' configs/*.ini

clean:
	rm -f $(NAME).so

.PHONY: check install clean
