/* Where a run's time goes. Times pass from page to page, since a checkpoint must not depend on a
 * clock. */
#ifndef REPORT_TIMES_H
#define REPORT_TIMES_H

#include <runner/hook.h>

#include <jansson.h>

double seconds_now(void);
/* The "total" seconds, and those of each part of the "core" and of the "hooks". */
json_t *time_spent(rn_hook *, double started, const json_t *earlier_page);
/* NULL if no hook estimates it. */
json_t *time_left(rn_hook *);

#endif
