#ifndef RUNNER_INI_H
#define RUNNER_INI_H

#include "core/base/tree.h"

/* Parses INI text, which it cuts up. `from.place` names the file. */
rn_status parse_ini(pool *, char *text, origin from, tree *);

#endif
