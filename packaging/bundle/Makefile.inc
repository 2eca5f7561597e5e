EXTRA_DIST += \
	packaging/bundle/bands.ini \
	packaging/bundle/normalize.ini \
	packaging/bundle/pack \
	packaging/bundle/runner \
	packaging/bundle/steps.sh \
	packaging/bundle/torch_models.py \
	packaging/bundle/torch_step.py \
	packaging/bundle/try
CLEANFILES += $(distdir)-$(host_cpu).tar.gz

# The video and MPI plugins bring many more libraries: BUNDLE_WITHOUT= takes them too.
BUNDLE_WITHOUT = video extra_video mpi

bundle: all
	rm -rf bundle-stage
	$(MAKE) $(AM_MAKEFLAGS) install DESTDIR='$(abs_builddir)/bundle-stage' >/dev/null
	$(srcdir)/packaging/bundle/pack 'bundle-stage$(bindir)/runner' \
		'bundle-stage$(pkglibdir)' $(distdir)-$(host_cpu) $(BUNDLE_WITHOUT)
	rm -rf bundle-stage

.PHONY: bundle
