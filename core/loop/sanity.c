#include "core/loop/sanity.h"

#include "core/loop/run.h"

static rn_status check_classes(const run *run)
{
    if (run->classes.count > 1)
        return RN_OK;
    return refuse("there is only one class, '%s', so every answer would be right; data.train may "
                  "be a level too high: it should hold a folder for each class",
                  run->classes.items[0]);
}

rn_status check_sanity(run *run)
{
    if (run->job.kind != RN_JOB_TRAIN || run->loaded.progress)
        return RN_OK;
    return check_classes(run);
}
