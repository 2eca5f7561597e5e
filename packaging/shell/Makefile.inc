# `make docs` rewrites the man page. It is kept in the tree so that a cross build has it too.
dist_man1_MANS = packaging/shell/runner.1
EXTRA_DIST += packaging/shell/completion.bash packaging/shell/write-man-page

completiondir = $(datadir)/bash-completion/completions
completion_DATA = packaging/shell/runner
CLEANFILES += packaging/shell/runner

packaging/shell/runner: packaging/shell/completion.bash
	$(AM_V_GEN)$(MKDIR_P) packaging/shell && cat $(srcdir)/packaging/shell/completion.bash > $@
