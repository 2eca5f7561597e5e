#include "monitor.h"

#include <string.h>

const char *metric_to_monitor(const rn_run_info *run, const char *monitor)
{
    static const char *const usual[] = {
        [RN_SINGLE_LABEL] = "top1", [RN_MULTI_LABEL] = "map", [RN_REGRESSION] = "rmse"};

    return strcmp(monitor, "auto") == 0 ? usual[run->task] : monitor;
}
