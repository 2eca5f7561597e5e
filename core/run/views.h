/* The views of each sample that a hook has asked a test to score, and the merging of their logits.
 */
#ifndef RUNNER_VIEWS_H
#define RUNNER_VIEWS_H

#include "core/feed/loader.h"
#include "core/run/hook_table.h"
#include "core/run/network.h"

/* With a count of 0, samples have their usual view alone. */
typedef struct test_views {
    rn_view *items;
    int64_t count;
    rn_merge *merge;
    hook *hook;
} test_views;

/* As rn_wrap_test. */
rn_status set_views(test_views *, pool *, hook *, const rn_view *, int64_t count,
                    uint64_t view_size, rn_merge *);
/* `scored` is how many of the batch's samples this rank gets logits for. */
rn_status forward_views(const test_views *, network *, pool *scratch, const batch *, int64_t scored,
                        rn_tensor *logits);

#endif
