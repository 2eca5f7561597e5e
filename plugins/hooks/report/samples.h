/* The samples that the page shows. One that cannot be drawn goes without its "picture". */
#ifndef REPORT_SAMPLES_H
#define REPORT_SAMPLES_H

#include <runner/hook.h>

#include <jansson.h>

/* In one gallery. */
enum { MAX_PICTURES = 24, MAX_STRIPS = 12 };

static inline bool shows_strips(const rn_run_info *run)
{
    return run->frames > 1 || (run->channels != 1 && run->channels != 3);
}

static inline int64_t gallery_size(const rn_run_info *run)
{
    return shows_strips(run) ? MAX_STRIPS : MAX_PICTURES;
}

/* The first samples of a training batch as the model gets them, each with its label and path. */
json_t *show_batch(rn_hook *, const rn_step *);

/* A copy of a summary's "mistakes", each with its path and picture. */
json_t *show_mistakes(rn_hook *, int32_t phase, const json_t *mistakes);

#endif
