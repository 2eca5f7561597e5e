/* Whether a teacher and this run's model can be compared. */
#ifndef DISTILL_PAIRING_H
#define DISTILL_PAIRING_H

#include <runner/hook.h>

/* Finds each of this run's classes among the teacher's, by name, or refuses the run. */
rn_status match_classes(rn_hook *, const char *path, const rn_run_info *teacher, int64_t *matches);

/* Refuses a loss whose scores are not the softmax of the logits. */
rn_status require_softmax(rn_hook *);

#endif
