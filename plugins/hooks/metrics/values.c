/* Scores a pass over tags or numbers: fills a sheet, and has the task's rubric mark it. */
#include "metrics.h"

#include <math.h>

static rn_status declare(rn_hook *hook, int32_t phase)
{
    const mark *marks = rubric_of(hook->run)->marks;

    for (int i = 0; i < MAX_MARKS && marks[i].name; i++)
        RN_TRY(rn_declare(hook, phase, marks[i].name, marks[i].better));
    return RN_OK;
}

static rn_status prepare(rn_hook *hook, int32_t phase)
{
    metrics *self = rn_state(hook);

    return hook->run->targets[phase] ? open_sheet(hook, phase, &self->sheet) : RN_OK;
}

static rn_status before_pass(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);

    (void)step;
    self->loss = 0;
    if (self->sheet.cells)
        clear_sheet(&self->sheet);
    return RN_OK;
}

static rn_status after_batch(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const int64_t classes = hook->run->classes;
    rn_tensor logits;

    if (!self->sheet.cells || !step->count)
        return RN_OK;
    RN_TRY(rn_fetch(hook, step->logits, RN_F32, &logits));
    for (int64_t first = 0; first < step->count * classes; first += classes) {
        const float *targets = (float *)step->targets->data + first;
        const double *logs = rn_model_scores(hook)->log_scores(hook, (float *)logits.data + first);

        for (int64_t c = 0; c < classes; c++)
            self->loss += rubric_of(hook->run)->loss(logs[c], targets[c]);
    }
    return add_to_sheet(hook, step, &self->sheet);
}

static rn_status after_pass(rn_hook *hook, const rn_step *step)
{
    metrics *self = rn_state(hook);
    const rubric *rubric = rubric_of(hook->run);
    const rn_tensor loss = rn_vector(&self->loss, RN_F64, 1);
    sheet *sheet = &self->sheet;
    double marks[MAX_MARKS] = {NAN, NAN, NAN, NAN, NAN};

    if (!sheet->cells)
        return RN_OK;
    RN_TRY(rn_sum_over(hook, "world", &loss));
    RN_TRY(pool_sheet(hook, "world", sheet));
    if (sheet->is_finite)
        RN_TRY(rubric->measure(hook, sheet, marks));
    if (sheet->is_finite && step->phase == RN_TEST && hook->run->leads)
        RN_TRY(rubric->publish_table(hook, sheet));
    RN_TRY(rn_publish(hook, step->phase, "samples", (double)sheet->count));
    for (int i = 0; i < MAX_MARKS && rubric->marks[i].name; i++)
        RN_TRY(rn_publish(hook, step->phase, rubric->marks[i].name, marks[i]));
    return rn_publish(hook, step->phase, "loss",
                      self->loss / (double)(sheet->count * hook->run->classes));
}

const scorer value_scorer = {declare, prepare, before_pass, after_batch, after_pass};
