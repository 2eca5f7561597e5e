ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/include -D_GNU_SOURCE -DRN_PLUGIN_VERSION='"$(VERSION)"' \
	-DRN_ABI_NEEDED=RN_ABI_MINOR
BASE_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra
AM_CFLAGS = $(BASE_CFLAGS)
if STRICT
AM_CFLAGS += -Werror -Wpedantic -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wpointer-arith
if !CLANG
AM_CFLAGS += -Wshadow=local -Wfloat-conversion
endif
endif

# libtool's -no-undefined lets a missing function through, to end the process at its first call.
MODULE_LDFLAGS = -module -avoid-version -shared -Wl,-z,defs

plugindir = $(pkglibdir)/plugins
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
# Not plain `docs`, which is a target that rewrites sources.
EXTRA_DIST = README.md CHANGELOG.md bootstrap $(srcdir)/docs/* examples

pkginclude_HEADERS = \
	include/runner/answers.h \
	include/runner/augment.h \
	include/runner/config.h \
	include/runner/dataset.h \
	include/runner/folder.h \
	include/runner/hook.h \
	include/runner/hook_abi.h \
	include/runner/instance.h \
	include/runner/layer.h \
	include/runner/loss.h \
	include/runner/models.h \
	include/runner/network.h \
	include/runner/onnx.h \
	include/runner/optimizer.h \
	include/runner/pixels.h \
	include/runner/plugin.h \
	include/runner/random.h \
	include/runner/reader.h \
	include/runner/runner.h \
	include/runner/sampler.h \
	include/runner/scores.h \
	include/runner/tensor.h
noinst_HEADERS = \
	include/runner/private/across.h \
	include/runner/private/audit.h \
	include/runner/private/backend.h \
	include/runner/private/comm.h \
	include/runner/private/extent.h \
	include/runner/private/hub.h \
	include/runner/private/importer.h \
	include/runner/private/instances.h \
	include/runner/private/joining.h \
	include/runner/private/kinds.h \
	include/runner/private/model.h \
	include/runner/private/source.h \
	include/runner/private/store.h
pkgconfig_DATA = runner.pc
nobase_dist_pkgdata_DATA = \
	configs/auto.ini \
	configs/auto_clips.ini \
	configs/bench/convnext_tiny.ini \
	configs/bench/dinov2_small.ini \
	configs/bench/efficientnet_b0.ini \
	configs/bench/head.ini \
	configs/bench/mobilenetv3.ini \
	configs/bench/r3d18.ini \
	configs/bench/resnet18.ini \
	configs/bench/resnet50.ini \
	configs/bench/small.ini \
	configs/defaults.ini \
	configs/families/common/timm.ini \
	configs/families/common/transformers.ini \
	configs/families/timm_convolutional.ini \
	configs/families/timm_vit.ini \
	configs/families/transformers_dinov2.ini \
	configs/families/transformers_resnet.ini \
	configs/families/transformers_vit.ini \
	configs/fashion_mnist.ini \
	configs/fashion_mnist_best.ini \
	configs/finetune_resnet18.ini \
	configs/former/decoding.ini \
	configs/former/gpu.ini \
	configs/former/sources.ini \
	configs/former/training.ini \
	configs/former/video.ini \
	configs/models/blocks/convnext.ini \
	configs/models/blocks/efficientnet.ini \
	configs/models/blocks/mobilenetv3.ini \
	configs/models/blocks/residual.ini \
	configs/models/blocks/transformer.ini \
	configs/models/convnext_atto.ini \
	configs/models/convnext_base.ini \
	configs/models/convnext_femto.ini \
	configs/models/convnext_large.ini \
	configs/models/convnext_nano.ini \
	configs/models/convnext_pico.ini \
	configs/models/convnext_small.ini \
	configs/models/convnext_tiny.ini \
	configs/models/dinov2_base.ini \
	configs/models/dinov2_large.ini \
	configs/models/dinov2_small.ini \
	configs/models/efficientnet_b0.ini \
	configs/models/efficientnet_b1.ini \
	configs/models/efficientnet_b2.ini \
	configs/models/efficientnet_b3.ini \
	configs/models/efficientnet_b4.ini \
	configs/models/mobilenetv3_large.ini \
	configs/models/mobilenetv3_small.ini \
	configs/models/r3d18.ini \
	configs/models/resnet101.ini \
	configs/models/resnet152.ini \
	configs/models/resnet18.ini \
	configs/models/resnet34.ini \
	configs/models/resnet50.ini \
	configs/models/small.ini \
	configs/models/tsm_resnet18.ini \
	configs/models/tsm_resnet50.ini \
	configs/models/vit_base_patch16.ini \
	configs/models/vit_base_patch32.ini \
	configs/models/vit_large_patch16.ini \
	configs/models/vit_large_patch32.ini \
	configs/models/vit_small_patch16.ini \
	configs/models/vit_small_patch32.ini \
	configs/models/vit_tiny_patch16.ini \
	configs/models/vit_tiny_patch32.ini \
	configs/video_multigrid.ini \
	configs/video_tsm_small.ini \
	configs/weight_names.ini

include core/Makefile.inc
include packaging/abi/Makefile.inc
include plugins/audits/check_data/Makefile.inc
include plugins/augments/trivial/Makefile.inc
include plugins/backends/cpu/Makefile.inc
include plugins/backends/cuda/Makefile.inc
include plugins/backends/reference/Makefile.inc
include plugins/comms/mpi/Makefile.inc
include plugins/formats/safetensors/Makefile.inc
include plugins/hooks/Makefile.inc
include plugins/hooks/best_checkpoint/Makefile.inc
include plugins/hooks/checkpoint/Makefile.inc
include plugins/hooks/early_stop/Makefile.inc
include plugins/hooks/ema/Makefile.inc
include plugins/hooks/evaluation/Makefile.inc
include plugins/hooks/explain/Makefile.inc
include plugins/hooks/gpu_normalize/Makefile.inc
include plugins/hooks/logger/Makefile.inc
include plugins/hooks/metrics/Makefile.inc
include plugins/hooks/multigrid/Makefile.inc
include plugins/hooks/precise_bn/Makefile.inc
include plugins/hooks/probe/Makefile.inc
include plugins/hooks/report/Makefile.inc
include plugins/hooks/tensorboard/Makefile.inc
include plugins/hooks/timer/Makefile.inc
include plugins/hooks/tta/Makefile.inc
include plugins/hubs/huggingface/Makefile.inc
include plugins/importers/pretrained/Makefile.inc
include plugins/layers/Makefile.inc
include plugins/losses/Makefile.inc
include plugins/models/graph/Makefile.inc
include plugins/operations/Makefile.inc
include plugins/optimizers/Makefile.inc
include plugins/readers/gif/Makefile.inc
include plugins/readers/heif/Makefile.inc
include plugins/readers/idx/Makefile.inc
include plugins/readers/image/Makefile.inc
include plugins/readers/pnm/Makefile.inc
include plugins/readers/video/Makefile.inc
include plugins/samplers/balanced/Makefile.inc
include plugins/sources/vision/Makefile.inc
include plugins/stb/Makefile.inc
include plugins/stores/run_folder/Makefile.inc
include tests/Makefile.inc
include tests/cuda/Makefile.inc
include tests/faults/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/release/Makefile.inc
include tests/races/Makefile.inc
include tests/scale/Makefile.inc
include packaging/bundle/Makefile.inc
include packaging/shell/Makefile.inc
include packaging/template/Makefile.inc

# Objects depend on the version, the prefix and the features, and make does not notice that a flag
# has changed.
BUILT_SOURCES += compiled-for
DISTCLEANFILES = compiled-for lacking
compiled-for: Makefile
	@echo '$(VERSION) $(pkglibdir) $(LEFT_OUT)' | cmp -s - $@ || $(MAKE) $(AM_MAKEFLAGS) mostlyclean >/dev/null
	@echo '$(VERSION) $(pkglibdir) $(LEFT_OUT)' > $@

# The core looks for plugins/, configs/ and template/ in one folder: LIBDIR/runner once installed,
# and until then uninstalled/ beside the program or the library.
all-local:
	@$(MKDIR_P) uninstalled .libs
	@ln -sfn ../uninstalled .libs/uninstalled
	@ln -sfn ../plugins/.libs uninstalled/plugins
	@ln -sfn '$(abs_top_srcdir)/configs' uninstalled/configs
	@ln -sfn '$(abs_top_srcdir)/packaging/template' uninstalled/template

clean-local:
	rm -rf uninstalled races arm

# What git ignores in the folders that are distributed whole.
# The tests build some of the examples, beside their sources.
IS_BUILT = \( -name __pycache__ -o -name '*.so' -o -name '*~' -o -name '*.lo' -o -name '*.o' \
	-o -name .libs -o -name .deps -o -name .dirstamp \)

dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' $(IS_BUILT) -prune -exec rm -r {} +

LIST_MANUAL = (cd $(srcdir) && find README.md CHANGELOG.md docs examples $(IS_BUILT) -prune -o -type f -print)

install-data-local:
	@$(LIST_MANUAL) | while read -r file; do \
		mode=644; test ! -x "$(srcdir)/$$file" || mode=755; \
		$(MKDIR_P) '$(DESTDIR)$(docdir)'/"$$(dirname "$$file")" && \
		$(INSTALL) -m $$mode "$(srcdir)/$$file" '$(DESTDIR)$(docdir)'/"$$file" || exit; done

# The manual links to ../configs and ../include/runner, which are installed elsewhere.
install-data-hook:
	rm -f '$(DESTDIR)$(plugindir)'/*.la
	ln -sfnr '$(DESTDIR)$(pkgdatadir)/configs' '$(DESTDIR)$(pkglibdir)/configs'
	ln -sfnr '$(DESTDIR)$(pkgdatadir)/template' '$(DESTDIR)$(pkglibdir)/template'
	$(MKDIR_P) '$(DESTDIR)$(docdir)/include'
	ln -sfnr '$(DESTDIR)$(pkgdatadir)/configs' '$(DESTDIR)$(docdir)/configs'
	ln -sfnr '$(DESTDIR)$(pkgincludedir)' '$(DESTDIR)$(docdir)/include/runner'

uninstall-local:
	rm -f '$(DESTDIR)$(docdir)/configs' '$(DESTDIR)$(docdir)/include/runner'
	rm -f '$(DESTDIR)$(pkglibdir)/configs' '$(DESTDIR)$(pkglibdir)/template'
	for module in $(plugin_LTLIBRARIES); do \
		rm -f '$(DESTDIR)$(plugindir)'/"$$(basename "$$module" .la).so"; done
	$(LIST_MANUAL) | while read -r file; do rm -f '$(DESTDIR)$(docdir)'/"$$file"; done

uninstall-hook:
	for folder in '$(DESTDIR)$(docdir)' '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(pkglibdir)' \
		'$(DESTDIR)$(pkgincludedir)'; do \
		test ! -d "$$folder" || find "$$folder" -type d -empty -delete; done

docs: all
	env -u RUNNER_PLUGIN_PATH XDG_DATA_HOME=/nonexistent ./runner --plugins --markdown \
		> $(srcdir)/docs/options.md
	$(srcdir)/packaging/shell/write-man-page ./runner > $(srcdir)/packaging/shell/runner.1

.PHONY: docs
