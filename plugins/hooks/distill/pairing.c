#include "pairing.h"

#include <runner/scores.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    const char *name;
    int64_t position;
} entry;

static int by_name(const void *one, const void *other)
{
    return strcmp(((const entry *)one)->name, ((const entry *)other)->name);
}

rn_status match_classes(rn_hook *hook, const char *path, const rn_run_info *teacher,
                        int64_t *matches)
{
    const size_t count = (size_t)teacher->classes;
    rn_status status = RN_OK;

    if (!count)
        return rn_refuse(hook, "the teacher %s has no classes; train it on these first", path);
    entry *sorted = calloc(count, sizeof *sorted);

    if (!sorted)
        return rn_fail(hook, "out of memory");
    for (int64_t c = 0; c < teacher->classes; c++)
        sorted[c] = (entry){teacher->class_names[c], c};
    qsort(sorted, count, sizeof *sorted, by_name);
    for (int64_t c = 0; c < hook->run->classes && status == RN_OK; c++) {
        const entry wanted = {hook->run->class_names[c], c};
        const entry *found = bsearch(&wanted, sorted, count, sizeof *sorted, by_name);

        if (found)
            matches[c] = found->position;
        else
            status = rn_refuse(
                hook,
                "the teacher %s has no class '%s' among its %" PRId64 ", which begin with '%s'; "
                "classes are matched by name, so rename ours, or train the teacher on them first",
                path, wanted.name, teacher->classes, teacher->class_names[0]);
    }
    free(sorted);
    return status;
}

rn_status require_softmax(rn_hook *hook)
{
    float *logits = calloc((size_t)hook->run->classes, sizeof *logits);

    if (!logits)
        return rn_fail(hook, "out of memory");
    logits[0] = 1;
    const double score = exp(rn_model_scores(hook)->log_scores(hook, logits)[0]);

    free(logits);
    return fabs(score * (M_E + (double)hook->run->classes - 1) - M_E) < 1e-5
               ? RN_OK
               : rn_refuse(hook, "it needs scores that are the softmax of the logits, and "
                                 "train.loss gives others");
}
