/* A label that holds several things: "a|b", "['a', 'b']" or {"choices": ["a", "b"]}. */
#include "targets.h"

#include <stdlib.h>

bool is_bracketed(const char *label)
{
    return (*label == '[' && has_suffix(label, "]")) || (*label == '{' && has_suffix(label, "}")) ||
           (*label == '(' && strchr("'\")", label[1]) && has_suffix(label, ")"));
}

static rn_status add_part(pool *pool, const char *text, size_t length, name_list *parts)
{
    char *part = pool_copy(pool, text, length);

    NEED(part);
    APPEND(pool, *parts, trim(part));
    return RN_OK;
}

static rn_status split_at(pool *pool, const char *text, const char *separator, name_list *parts)
{
    for (const char *end; separator && (end = strstr(text, separator));
         text = end + strlen(separator))
        TRY(add_part(pool, text, (size_t)(end - text), parts));
    return add_part(pool, text, strlen(text), parts);
}

static rn_status refuse_list(const char *label)
{
    return fail("expected a list of names or of numbers, such as [\"a\", \"b\"], not '%s'", label);
}

/* Label Studio wraps the list in an object. */
static rn_status split_json(pool *pool, const char *label, json_t *list, name_list *parts)
{
    const json_t *item;
    size_t i;

    if (json_object_size(list) == 1)
        list = json_object_iter_value(json_object_iter(list));
    if (!json_is_array(list))
        return refuse_list(label);
    json_array_foreach(list, i, item) {
        if (!json_is_string(item) && !json_is_number(item))
            return refuse_list(label);
        const char *text = json_is_string(item)
                               ? json_string_value(item)
                               : pool_format(pool, "%.17g", json_number_value(item));

        NEED(text);
        TRY(add_part(pool, text, strlen(text), parts));
    }
    return RN_OK;
}

/* NumPy leaves out the commas, and people leave out the quotes. */
static rn_status split_python(pool *pool, const char *label, name_list *parts)
{
    const char *end = label + strlen(label) - 1;
    const char *stops = strchr(label, ',') ? "," : " ";

    for (const char *text = label + 1; (text += strspn(text, ", ")) < end;) {
        const bool is_quoted = *text == '\'' || *text == '"';
        const char *after = is_quoted ? strchr(text + 1, *text) : text + strcspn(text, stops);

        if (!after || strchr("[{(:", *text))
            return refuse_list(label);
        text += is_quoted;
        TRY(add_part(pool, text, (size_t)(MIN(after, end) - text), parts));
        text = after + is_quoted;
    }
    return RN_OK;
}

rn_status split_label(pool *pool, const char *label, const char *separator, name_list *parts)
{
    *parts = (name_list){0};
    if (*label == *PART_MARK)
        return split_at(pool, label + 1, PART_MARK, parts);
    if (!is_bracketed(label))
        return split_at(pool, label, separator, parts);
    json_t *list = json_loads(label, 0, NULL);
    const rn_status status = list && !same(label, "{}") ? split_json(pool, label, list, parts)
                                                        : split_python(pool, label, parts);

    json_decref(list);
    return status;
}
