/* A hook that freezes: gradual unfreezing, for fine-tuning. At first only the last group of layers
 * learns, and after each interval one more joins it. A group is a block, or the layers of a
 * [model.NAME] section that lie between blocks. What model.freeze names stays frozen. */
#include <runner/config.h>
#include <runner/network.h>

#include <string.h>

typedef struct {
    int64_t interval;
    int32_t unit;
    int64_t completed; /* units */
    int64_t learning;  /* groups */
} unfreeze;

static const rn_option options[] = {
    RN_INT(unfreeze, interval, "1", "The time until the next group learns.", .range = "[1, inf)",
           .flags = RN_DURATION),
    RN_CHOICE(unfreeze, unit, "epoch", "What interval counts.", .choices = RN_UNITS),
    RN_OPTIONS_END,
};

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    unfreeze *self = rn_state(hook);

    (void)step;
    RN_TRY(rn_keep_int(hook, "completed", &self->completed));
    return rn_keep_int(hook, "learning", &self->learning);
}

static rn_status freeze_all_but(rn_hook *hook, int64_t last_groups)
{
    const rn_layer_info *later = NULL;
    int64_t position = 0, group = 0;

    while (rn_layer_at(hook, position))
        position++;
    while (position-- > 0) {
        const rn_layer_info *layer = rn_layer_at(hook, position);

        if (!layer->has_weights || layer->is_frozen)
            continue;
        group +=
            !later || layer->depth != later->depth || strcmp(layer->section, later->section) != 0;
        RN_TRY(rn_freeze(hook, layer->name, group > last_groups));
        later = layer;
    }
    return RN_OK;
}

static rn_status before_train_iter(rn_hook *hook, const rn_step *step)
{
    unfreeze *self = rn_state(hook);
    const rn_config *config = rn_config_of(hook);
    const int64_t due = 1 + self->completed / self->interval;

    /* All the batches of one update must train the same layers. */
    if (due == self->learning ||
        step->iter % (int64_t)config->number(config, "train.accumulate", 0))
        return RN_OK;
    return freeze_all_but(hook, self->learning = due);
}

static rn_status count_time(rn_hook *hook, const rn_step *step)
{
    unfreeze *self = rn_state(hook);

    self->completed += rn_completed(hook, step, self->unit) > 0;
    return RN_OK;
}

RN_HOOK(unfreeze, .summary = "Train the head first, and then ever more of the model.",
        .options = options, .priority = "highest", .before_run = before_run,
        .before_train_iter = before_train_iter, .after_train_iter = count_time,
        .after_train_epoch = count_time);
