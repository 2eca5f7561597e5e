/* <runner/answers.h> */
#include "core/run/host.h"

static rn_status host_join_model(rn_hook *handle, int32_t role)
{
    hook *hook = (struct hook *)handle;

    if (hook->created || (role != RN_ADDS_FIELDS && role != RN_CHANGES_SCORES))
        return fail("a hook joins the model in create, as RN_ADDS_FIELDS or RN_CHANGES_SCORES");
    if (role == RN_CHANGES_SCORES)
        record_influence(hook, false);
    hook->adds_fields |= role == RN_ADDS_FIELDS;
    return RN_OK;
}

static json_t *field_value(int32_t type, const void *values, int64_t count)
{
    const double *numbers = values;

    return type == RN_FLAG_FIELD     ? json_boolean(*numbers != 0)
           : type == RN_NUMBER_FIELD ? json_value(*numbers)
           : type == RN_TEXT_FIELD   ? json_text(values)
                                     : json_reals(numbers, count);
}

static rn_status host_add_field(rn_hook *hook, int64_t sample, const char *name, int32_t type,
                                const void *values, int64_t count)
{
    step *step = run_of(hook)->step;

    if (!step || sample < 0 || sample >= step->public.count || type < RN_FLAG_FIELD ||
        type > RN_LIST_FIELD)
        return fail("a field has a known type, and goes to one of a step's samples");
    if (!is_plugin_name(name) ||
        position_in(
            "path, label, labels, values, start, end, score, scores, rank, views, top, features, "
            "error",
            name) >= 0)
        return fail("'%s' cannot be the name of a field", name);
    if (hook->run->job != RN_JOB_PREDICT)
        return RN_OK;
    if (!step->fields)
        NEED(step->fields = json_array());
    while ((int64_t)json_array_size(step->fields) <= sample)
        NEED(json_array_append_new(step->fields, json_object()) == 0);
    json_t *fields = json_array_get(step->fields, (size_t)sample);

    if (json_object_get(fields, name))
        return refuse("the prediction has the field '%s' already", name);
    NEED(json_object_set_new(fields, name, field_value(type, values, count)) == 0);
    return RN_OK;
}

const rn_answers answers_extension = {host_join_model, host_add_field};
