/* What one call into the plugin works with. All that it holds is freed when the call returns. */
#ifndef RUNNER_PRETRAINED_CALL_H
#define RUNNER_PRETRAINED_CALL_H

#include "plugins/formats/safetensors/safetensors.h"

#include <runner/private/importer.h>

typedef struct call {
    const rn_importer_host *host;
    listener listener;
    pool memory;
    json_t *values;
} call;

call call_begin(const rn_importer_host *);
rn_status call_end(call *, rn_status);

/* Each of these yields NULL for lack of memory. */

/* Makes a new JSON value the call's to free. */
json_t *keep(call *, json_t *);
/* An INI value as JSON, or as a string if it is not JSON. */
json_t *parse_setting(call *, const char *text);
/* The reverse. A list becomes "a, b", and null or an empty object becomes "". */
const char *as_setting(call *, const json_t *);
const char *as_json(call *, const json_t *, size_t flags);

/* "" if there is no such string. */
static inline const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

/* 0 if there is no such number. */
static inline double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

#endif
