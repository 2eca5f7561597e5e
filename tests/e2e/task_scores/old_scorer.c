/* A hook of ABI 1.0 that is shown each validation batch, as a metric is. */
#include <runner/hook.h>

typedef struct {
    int64_t samples;
} old_scorer;

static rn_status after_val_iter(rn_hook *hook, const rn_step *step)
{
    ((old_scorer *)rn_state(hook))->samples += step->count;
    return RN_OK;
}

RN_HOOK(old_scorer, .summary = "Count the validation samples.", .after_val_iter = after_val_iter);
