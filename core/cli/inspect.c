/* runner inspect */
#include "core/cli/cli.h"

static json_t *tensor_rows(const checkpoint *checkpoint, bool weights_only)
{
    json_t *rows = json_array();

    EACH(tensor, checkpoint->file.tensors) {
        if (weights_only && !is_weight_name(tensor->name))
            continue;
        json_t *shape = json_array();

        for (int64_t axis = 0; axis < tensor->view.rank; axis++)
            json_array_append_new(shape, json_integer(tensor->view.shape[axis]));
        json_array_append_new(rows, json_pack("{ss ss so}", "name", tensor->name, "dtype",
                                              dtype_name(tensor->view.dtype), "shape", shape));
    }
    return rows;
}

static json_t *summary_of(const checkpoint *checkpoint)
{
    static const char *const counters[] = {"iter", "iters", "epoch"};
    static const char *const kinds[] = {[FILE_OF_WEIGHTS] = "weights",
                                        [FILE_EXPORT] = "weights",
                                        [FILE_MODEL] = "model",
                                        [FILE_CHECKPOINT] = "checkpoint"};
    json_t *summary = json_pack("{ss}", "kind", kinds[checkpoint->kind]);
    json_t *hooks = json_object_get(checkpoint->facts, "model_hooks");

    for (size_t i = 0; i < COUNT(counters); i++)
        json_object_set(summary, counters[i], json_object_get(checkpoint->facts, counters[i]));
    json_object_set(summary, "classes", checkpoint->class_list);
    if (holds_average(checkpoint))
        json_object_set_new(summary, "model",
                            json_string("the average of the weights in training"));
    if (json_array_size(hooks))
        json_object_set(summary, "hooks", hooks);
    return summary;
}

static void print_part(const char *title, const json_t *fields)
{
    if (json_object_size(fields)) {
        printf("\n%s:\n", title);
        print_fields(fields);
    }
}

static void show(const checkpoint *checkpoint, bool as_json)
{
    json_t *summary = summary_of(checkpoint), *tensors = tensor_rows(checkpoint, !as_json);
    json_t *scores = json_object_get(checkpoint->facts, "scores");
    const size_t others = checkpoint->file.tensors.count - json_array_size(tensors);

    if (as_json) {
        json_object_set(summary, "scores", scores);
        json_object_set(summary, "preprocessing", checkpoint->preprocessing);
        json_object_set(summary, "versions", checkpoint->plugins);
        json_object_set(summary, "tensors", tensors);
        print_json(summary);
    } else {
        print_fields(summary);
        print_part("scores", scores);
        print_part("preprocessing", checkpoint->preprocessing);
        putchar('\n');
        print_table(tensors);
        if (others)
            printf("and %zu tensors of optimizer and hook state\n", others);
    }
    json_decref(summary);
    json_decref(tensors);
}

rn_status command_inspect(command_line *line)
{
    checkpoint checkpoint;
    const char *path;

    TRY(find_model(&line->pool, line->operands.items[0], &path));
    const rn_status status = checkpoint_open(&checkpoint, path);

    if (status == RN_OK)
        show(&checkpoint, line->json);
    checkpoint_close(&checkpoint);
    return status;
}
