/* What the hooks that watch the validations go by. */
#ifndef BEST_CHECKPOINT_MONITOR_H
#define BEST_CHECKPOINT_MONITOR_H

#include <runner/hook.h>

/* The metric that a `monitor` option names. */
const char *metric_to_monitor(const rn_run_info *, const char *monitor);

#endif
