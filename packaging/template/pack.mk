NAME := $(shell sed -n 's/^name *= *\([a-z0-9_-]*\).*/\1/p' pack.ini)
VERSION := $(shell sed -n 's/^version *= *\([0-9.]*\).*/\1/p' pack.ini)
PLUGIN_DIR ?= $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/runner/plugins
CFLAGS ?= -O2 -g -Wall -Wextra

# The runner that wrote this file comes first; elsewhere, the installed one is used.
RUNNER ?= $(shell command -v '@RUNNER@' || echo runner)
RUNNER_CFLAGS := $(shell PKG_CONFIG_PATH="$$PKG_CONFIG_PATH:"'@LIBDIR@:@LIBDIR@/pkgconfig' \
	pkg-config --cflags runner)
BUILD = $(CC) -std=c11 -fPIC -fvisibility=hidden -DRN_PLUGIN_VERSION='"$(VERSION)"' \
	-D_DEFAULT_SOURCE -DRN_ABI_NEEDED=1 $(RUNNER_CFLAGS) $(CFLAGS) \
	-shared -Wl,-z,defs $(LDFLAGS) -o $@

# The .c files make one module of many plugins. Only a plugin with '-' in its name needs its own.
ALONE = $(if $(findstring -,@NAME@),@NAME@.c)
SOURCES = $(filter-out $(ALONE),$(wildcard *.c))
MODULE = $(subst -,_,@NAME@).so
MODULES = $(ALONE:.c=.so) $(if $(SOURCES),$(MODULE))

all: $(MODULES)

$(MODULE): $(SOURCES) $(wildcard *.h) pack.ini
	$(BUILD) -DRN_MANY_PLUGINS $(SOURCES) -lm $(LDLIBS)

%.so: %.c $(wildcard *.h) pack.ini
	$(BUILD) $< -lm $(LDLIBS)

check: all
	RUNNER='$(RUNNER)' sh test.sh

# The receipt holds the checksums of what this pack has installed. Any other file is left alone,
# be it another pack's of the same name or a config that was edited in place.
FILES = $(MODULES) pack.ini $(shell find configs -type f -name '*.ini')
INSTALLED = $(PLUGIN_DIR)/$(NAME)
RECEIPT = $(INSTALLED)/.installed-@ID@
IS_OURS = grep -qsxF "$$(cd '$(INSTALLED)' && sha256sum "$$file")" '$(RECEIPT)'

install: all
	@for file in $(FILES); do \
		old='$(INSTALLED)'/$$file; \
		{ test ! -e "$$old" && test ! -L "$$old"; } || cmp -s "$$file" "$$old" || $(IS_OURS) || \
		{ echo "$$old is not as this pack installed it; move it away first" >&2; exit 1; }; \
	done
	mkdir -p '$(INSTALLED)'
	sha256sum $(FILES) >>'$(RECEIPT)'
	for file in $(FILES); do install -D -m 644 "$$file" '$(INSTALLED)'/"$$file" || exit; done

uninstall:
	@test -f '$(RECEIPT)' || { echo 'this pack is not installed in $(INSTALLED)'; exit; }; \
	cut -d ' ' -f 3- '$(RECEIPT)' | sort -u | while read -r file; do \
		old='$(INSTALLED)'/$$file; \
		if test ! -e "$$old"; then continue; elif $(IS_OURS); then rm -v "$$old" || exit; \
		else echo "$$old has been changed, and stays" >&2; fi; \
		(cd '$(INSTALLED)' && rmdir -p "$$(dirname "$$file")" 2>/dev/null) || :; \
	done && rm '$(RECEIPT)' && { rmdir '$(INSTALLED)' 2>/dev/null || :; }

clean:
	rm -f $(MODULES)

.PHONY: all check install uninstall clean
