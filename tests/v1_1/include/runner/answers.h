/* For hooks that are part of a model, and add to its answers. From ABI 1.1 on. */
#ifndef RUNNER_ANSWERS_H
#define RUNNER_ANSWERS_H

#include <runner/hook.h>

#define RN_ANSWERS "runner.answers/1"

/* An export for another program leaves out a hook that only adds fields, and refuses the other. */
enum { RN_ADDS_FIELDS = 1, RN_CHANGES_SCORES = 2 };

enum { RN_FLAG_FIELD = 1, RN_NUMBER_FIELD = 2, RN_TEXT_FIELD = 3, RN_LIST_FIELD = 4 };

/* Described below. `values` is `count` doubles, or for a text a string that ends in a NUL. */
typedef struct rn_answers {
    rn_status (*join_model)(rn_hook *, int32_t role);
    rn_status (*add_field)(rn_hook *, int64_t sample, const char *name, int32_t type,
                           const void *values, int64_t count);
} rn_answers;

/* In `create`: the hook becomes part of the model. model.safetensors then holds its section and all
 * that it keeps, and `test`, `predict` and the C API load the hook and put that state back before
 * after_load_checkpoint. They fire the points of a test. A model holds no paths, so an RN_PATH
 * option that was set must be given again each time: keep what you read from the file instead. */
static inline rn_status rn_join_model(rn_hook *hook, int32_t role)
{
    RN_NEED_EXTENSION(hook, rn_answers, answers, RN_ANSWERS);
    return answers->join_model(hook, role);
}

/* At after_test_iter: adds a field to the prediction for the batch's sample number `sample`, from 0
 * to step->count - 1. `predict` prints it, and the C API gives it. A name is lower-case letters,
 * digits and '_'. Other jobs drop the fields. */
static inline rn_status rn_add_field(rn_hook *hook, int64_t sample, const char *name, int32_t type,
                                     const void *values, int64_t count)
{
    RN_NEED_EXTENSION(hook, rn_answers, answers, RN_ANSWERS);
    return answers->add_field(hook, sample, name, type, values, count);
}

static inline rn_status rn_add_flag(rn_hook *hook, int64_t sample, const char *name, bool flag)
{
    const double value = flag;

    return rn_add_field(hook, sample, name, RN_FLAG_FIELD, &value, 1);
}

static inline rn_status rn_add_number(rn_hook *hook, int64_t sample, const char *name, double value)
{
    return rn_add_field(hook, sample, name, RN_NUMBER_FIELD, &value, 1);
}

static inline rn_status rn_add_text(rn_hook *hook, int64_t sample, const char *name,
                                    const char *text)
{
    return rn_add_field(hook, sample, name, RN_TEXT_FIELD, text, 1);
}

#endif
