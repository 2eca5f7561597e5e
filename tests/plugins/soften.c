/* Gives each sample soft labels that depend on the sample alone, so that any layout trains alike.
 */
#include <runner/hook.h>

typedef struct {
    bool unused;
} soften;

static rn_status before_train_iter(rn_hook *hook, const rn_step *step)
{
    const int64_t classes = hook->run->classes;
    float *targets;

    if (!step->count)
        return RN_OK;
    RN_TRY(rn_soft_labels(hook, &targets));
    for (int64_t i = 0; i < step->count * classes; i++)
        targets[i] =
            0.7f * targets[i] + (step->samples[i / classes] % classes == i % classes ? 0.3f : 0);
    return RN_OK;
}

RN_HOOK(soften, .summary = "Soften the labels.", .before_train_iter = before_train_iter);
