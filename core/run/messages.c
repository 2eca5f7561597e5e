#include "core/run/messages.h"

enum { MAX_EARLY_MESSAGES = 1000, WARNINGS_REMEMBERED = 4096 };

static rn_status enqueue(message_queue *queue, int32_t level, const char *text)
{
    const message kept = {level, pool_format(&queue->memory, "%s", text)};

    NEED(kept.text);
    APPEND(&queue->memory, queue->list, kept);
    return RN_OK;
}

void empty_queue(message_queue *queue)
{
    pool_free(&queue->memory);
    *queue = (message_queue){0};
}

static bool is_new_warning(messages *self, const char *text)
{
    if (self->ranks->layout.world.size == 1)
        return true;
    if (json_object_get(self->warnings, text))
        return false;
    if (json_object_size(self->warnings) == WARNINGS_REMEMBERED)
        json_object_clear(self->warnings);
    json_object_set_new_nocheck(self->warnings, text, json_true());
    return true;
}

void hear(void *context, int32_t level, const char *text)
{
    messages *self = context;

    if (level <= RN_WARNING && !is_new_warning(self, text))
        return;
    if (leads(self->ranks))
        tell(&self->program, level, "%s", text);
    else if (level <= RN_WARNING)
        (void)enqueue(&self->for_leader, level, text);
    if (self->hooks)
        hooks_relay(self->hooks, level, text);
    else if (self->early.list.count < MAX_EARLY_MESSAGES)
        (void)enqueue(&self->early, level, text);
}

void pass_on_early_messages(messages *self, hook_table *hooks)
{
    self->hooks = hooks;
    EACH(message, self->early.list)
        hooks_relay(hooks, message->level, message->text);
}

void messages_free(messages *self)
{
    empty_queue(&self->early);
    empty_queue(&self->for_leader);
    json_decref(self->warnings);
}
