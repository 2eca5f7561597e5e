/* runner inspect */
#include "core/cli/cli.h"

static void print_part(const char *title, const json_t *fields)
{
    if (json_object_size(fields)) {
        printf("\n%s:\n", title);
        print_fields(fields);
    }
}

static void print_weights(const json_t *tensors)
{
    json_t *weights = json_array(), *row;
    size_t i;

    json_array_foreach(tensors, i, row)
        if (rn_is_weight_name(string_at(row, "name")))
            json_array_append(weights, row);
    print_table(weights);
    if (json_array_size(weights) < json_array_size(tensors))
        printf("and %zu tensors of optimizer and hook state\n",
               json_array_size(tensors) - json_array_size(weights));
    json_decref(weights);
}

static void print_description(json_t *all)
{
    static const char *const parts[] = {"scores", "preprocessing", "versions", "tensors"};
    json_t *summary = json_copy(all);

    for (size_t i = 0; i < COUNT(parts); i++)
        json_object_del(summary, parts[i]);
    print_fields(summary);
    json_decref(summary);
    print_part("scores", json_object_get(all, "scores"));
    print_part("preprocessing", json_object_get(all, "preprocessing"));
    putchar('\n');
    print_weights(json_object_get(all, "tensors"));
}

static rn_status inspect(const command_line *line, config *config, rn_store *store)
{
    const job job = job_from(line, RN_JOB_PREDICT);

    TRY(config_begin(config, &job.config));
    TRY(store_open(store, config, NULL));
    TRY(store->calls->load(store, line->operands.items[0]));
    json_t *all = store->calls->describe(store);

    NEED(all);
    line->json ? print_json(all) : print_description(all);
    json_decref(all);
    return RN_OK;
}

rn_status command_inspect(command_line *line)
{
    config empty = {0};
    rn_store store;
    const rn_status status = inspect(line, &empty, &store);

    store_close(&store);
    config_free(&empty);
    return status;
}
