# `make docs` rewrites the man page. It is kept in the tree so that a cross build has it too.
dist_man1_MANS = shell/runner.1
EXTRA_DIST += shell/completion.bash shell/write-man-page

completiondir = $(datadir)/bash-completion/completions
completion_DATA = shell/runner
CLEANFILES += shell/runner

shell/runner: shell/completion.bash
	$(AM_V_GEN)$(MKDIR_P) shell && cat $(srcdir)/shell/completion.bash > $@
