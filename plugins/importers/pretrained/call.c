#include "call.h"

#include <stdlib.h>

/* Enough for any number that a person wrote, and few enough that 0.1 stays 0.1. */
#define AS_WRITTEN JSON_REAL_PRECISION(15)

static void pass_on(void *host, int32_t level, const char *text)
{
    ((const rn_importer_host *)host)->tell(host, level, text);
}

call call_begin(const rn_importer_host *host)
{
    share_reasons(host->reason_buffer);
    return (call){.host = host, .listener = {pass_on, (void *)host}, .values = json_array()};
}

rn_status call_end(call *self, rn_status status)
{
    json_decref(self->values);
    pool_free(&self->memory);
    return status;
}

json_t *keep(call *self, json_t *value)
{
    return json_array_append_new(self->values, value) == 0 ? value : NULL;
}

json_t *parse_setting(call *self, const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);

    return keep(self, value ? value : json_text(text));
}

const char *as_json(call *self, const json_t *value, size_t flags)
{
    char *text = json_dumps(value, flags | JSON_ENCODE_ANY | AS_WRITTEN);
    const char *copy = text ? pool_copy(&self->memory, text, strlen(text)) : NULL;

    free(text);
    return copy;
}

static const char *as_item(call *self, const json_t *value)
{
    if (!value || json_is_null(value) || (json_is_object(value) && !json_object_size(value)))
        return "";
    return json_is_string(value) ? json_string_value(value) : as_json(self, value, 0);
}

const char *as_setting(call *self, const json_t *value)
{
    draft draft;

    if (!json_is_array(value))
        return as_item(self, value);
    if (!draft_open(&draft))
        return NULL;
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *item = as_item(self, json_array_get(value, i));

        fprintf(draft.out, "%s%s", i ? ", " : "", item ? item : "?");
    }
    return draft_close(&draft, &self->memory);
}
