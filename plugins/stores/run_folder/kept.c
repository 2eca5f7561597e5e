/* The tensors that hooks keep in checkpoints. */
#include "store.h"

typedef struct state_name {
    char text[512];
} state_name;

static state_name name_state(const rn_hook *hook, const char *name)
{
    state_name full;

    snprintf(full.text, sizeof full.text, "hook/%s/%s", hook->name, name);
    return full;
}

rn_status keep(rn_store *self, const rn_hook *hook, const char *name, const rn_tensor *tensor,
               rn_placement placement)
{
    const state_name full = name_state(hook, name);
    named_view fresh = {.view = *tensor, .any_value = true, .placement = placement};

    if (strlen(name) > 256 || !is_utf8(name))
        return fail("a kept tensor's name must be UTF-8, within the limit of 256 bytes");
    EACH(kept, self->state->kept)
        if (same(kept->name, full.text)) {
            kept->view = *tensor;
            kept->placement = placement;
            return RN_OK;
        }
    NEED(fresh.name = pool_format(self->pool, "%s", full.text));
    APPEND(self->pool, self->state->kept, fresh);
    return RN_OK;
}

const rn_tensor *kept_in_file(const rn_store *self, const rn_hook *hook, const char *name)
{
    return self->state->is_resumed || hook->saved_version >= 0
               ? safetensors_find(&self->state->loaded.file, name_state(hook, name).text)
               : NULL;
}
