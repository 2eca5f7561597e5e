/* The host's side of the source plugin. <runner/private/source.h> says what a source does. */
#ifndef RUNNER_FEED_SOURCE_H
#define RUNNER_FEED_SOURCE_H

#include "core/config/config.h"

/* The config's source, not yet opened. It must not move once it has been. */
rn_source source_of(config *);
/* Also for one that is all zeros. */
void source_close(rn_source *);

#endif
