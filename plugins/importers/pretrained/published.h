/* What a repository says of its model, and how a run remembers that in model.origin. */
#ifndef RUNNER_PRETRAINED_PUBLISHED_H
#define RUNNER_PRETRAINED_PUBLISHED_H

#include "library.h"

/* Where a model ends: with its library's pooled output, with scores, or one layer short of those.
 */
typedef enum ending { HEADLESS, WITH_HEAD, BEFORE_SCORES } ending;

rn_status open_published(call *, const char *name, repository *, published *);
/* It has no classes. */
rn_status read_origin(call *, const char *origin, published *);

/* INI text with model.origin and the layers; and with the preprocessing, unless `data` is NULL. */
rn_status write_definition(call *, const published *, ending, const json_t *data, pool *,
                           char **text);

rn_status define_pretrained(call *, const rn_definition_request *, pool *, char **text);

#endif
