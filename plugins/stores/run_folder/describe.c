/* What the command line shows of a file. */
#include "store.h"

#include "core/base/files.h"

static json_t *tensor_rows(const checkpoint *checkpoint)
{
    json_t *rows = json_array();

    EACH(tensor, checkpoint->file.tensors) {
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
    json_t *summary = json_pack(
        "{ss}", "kind",
        json_object_get(checkpoint->facts, "int8") ? "int8 model" : kinds[checkpoint->kind]);
    json_t *hooks = json_object_get(checkpoint->facts, "model_hooks");

    for (size_t i = 0; i < COUNT(counters); i++)
        json_object_set(summary, counters[i], json_object_get(checkpoint->facts, counters[i]));
    json_object_set(summary, "classes", checkpoint->class_list);
    json_object_set(summary, "thresholds", json_object_get(checkpoint->facts, "thresholds"));
    json_object_set(summary, "int8", json_object_get(checkpoint->facts, "int8"));
    if (holds_average(checkpoint))
        json_object_set_new(summary, "model",
                            json_string("the average of the weights in training"));
    if (json_array_size(hooks))
        json_object_set(summary, "hooks", hooks);
    return summary;
}

json_t *describe(const rn_store *self)
{
    const checkpoint *file = &self->state->loaded;
    json_t *all = summary_of(file);

    json_object_set(all, "scores", json_object_get(file->facts, "scores"));
    json_object_set(all, "preprocessing", file->preprocessing);
    json_object_set(all, "versions", file->plugins);
    json_object_set_new(all, "tensors", tensor_rows(file));
    return all;
}

static rn_status summarize_file(const char *path, rn_file_summary *summary)
{
    checkpoint file;
    const rn_status status = checkpoint_peek(&file, path);

    *summary = (rn_file_summary){.is_checkpoint = file.kind == FILE_CHECKPOINT,
                                 .is_export = status == RN_OK && file.kind == FILE_EXPORT};
    EACH(tensor, file.file.tensors)
        if (rn_is_weight_name(tensor->name))
            summary->weight_bytes += (double)tensor_bytes(&tensor->view);
    checkpoint_close(&file);
    return status;
}

/* A repository is summed up by its weights. An empty folder is as free to fill as an export. */
static rn_status summarize_folder(pool *scratch, const char *folder, rn_file_summary *summary)
{
    const char *weights = absolute_path(scratch, folder, RN_MODEL_FILE);
    name_list names = {0};

    NEED(weights);
    TRY(list_folder(scratch, folder, &names));
    summary->is_export = !names.count;
    return is_taken(weights) ? summarize_file(weights, summary) : RN_OK;
}

rn_status summarize(const char *path, rn_file_summary *summary)
{
    pool scratch = {0};

    *summary = (rn_file_summary){0};
    if (after_prefix(path, RN_HUB_SCHEME))
        return RN_OK;
    const rn_status status =
        is_folder(path) ? summarize_folder(&scratch, path, summary) : summarize_file(path, summary);

    pool_free(&scratch);
    return status;
}
