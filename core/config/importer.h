/* The host's side of the plugin that reads and writes other programs' models. */
#ifndef RUNNER_IMPORTER_H
#define RUNNER_IMPORTER_H

#include "core/config/config.h"

#include <runner/private/importer.h>

typedef struct importer {
    rn_importer_host host; /* first, for the host's functions to find the rest */
    const rn_importer_descriptor *calls;
    config *config;
} importer;

/* The config lends its memory, its listener and its registry. */
rn_status importer_open(importer *, config *);

#endif
