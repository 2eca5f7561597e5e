/* Knows every sample but those with "strange" in their paths. */
#include <runner/answers.h>

#include <string.h>

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    for (int64_t i = 0; i < step->count; i++)
        RN_TRY(rn_add_flag(hook, i, "known",
                           !strstr(rn_sample_path(hook, RN_TEST, step->samples[i]), "strange")));
    return RN_OK;
}

RN_HOOK_NAMED("doubter", char, .summary = "Doubts some samples.",
              .after_test_iter = after_test_iter);
