/* Where a job's messages go: to the program, and to the hooks, which hear even those that came
 * before they did. */
#include "core/run/run.h"

enum { MAX_EARLY_MESSAGES = 1000 };

static rn_status keep_for_hooks(run *self, int32_t level, const char *text)
{
    const message kept = {level, pool_format(&self->early.memory, "%s", text)};

    NEED(kept.text);
    APPEND(&self->early.memory, self->early.messages, kept);
    return RN_OK;
}

void hear(void *context, int32_t level, const char *text)
{
    run *self = context;

    if (level <= RN_WARNING && !note_warning(self, text))
        return;
    if (leads(&self->ranks))
        tell(&self->job.config.listener, level, "%s", text);
    if (self->early.is_over)
        hooks_relay(&self->hooks, level, text);
    else if (self->early.messages.count < MAX_EARLY_MESSAGES)
        (void)keep_for_hooks(self, level, text);
}

void pass_on_early_messages(run *self)
{
    self->early.is_over = true;
    EACH(message, self->early.messages)
        hooks_relay(&self->hooks, message->level, message->text);
}
