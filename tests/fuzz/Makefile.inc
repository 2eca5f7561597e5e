EXTRA_DIST += tests/fuzz/run

FUZZ_HARNESSES = \
	tests/fuzz/config.c \
	tests/fuzz/dataset.c \
	tests/fuzz/fuzz.c \
	tests/fuzz/fuzz.h \
	tests/fuzz/idx.c \
	tests/fuzz/layers.c \
	tests/fuzz/list.c \
	tests/fuzz/repository.c \
	tests/fuzz/safetensors.c \
	tests/fuzz/state.c

# Both programs lie beside runner, to find the plugins as it does.
check_PROGRAMS += quick-fuzz
quick_fuzz_SOURCES = $(FUZZ_HARNESSES) tests/fuzz/quick.c
quick_fuzz_CPPFLAGS = $(CORE_CPPFLAGS) $(ZLIB_CFLAGS)
quick_fuzz_LDADD = plugins/sources/vision/libvision.la plugins/stores/librun_folder.la \
	core/libcore.la $(ZLIB_LIBS)

EXTRA_PROGRAMS += fuzzer
fuzzer_SOURCES = $(FUZZ_HARNESSES) tests/fuzz/libfuzzer.c
fuzzer_CPPFLAGS = $(quick_fuzz_CPPFLAGS)
fuzzer_LDADD = $(quick_fuzz_LDADD)
fuzzer_LDFLAGS = -fsanitize=fuzzer -export-dynamic

# Fuzzes each parser for SECONDS of processor time. It needs clang. ONLY=NAME runs one.
fuzz:
	@$(srcdir)/tests/fuzz/run '$(SECONDS)' $(ONLY)

.PHONY: fuzz
