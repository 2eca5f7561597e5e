/* runner export */
#include "core/cli/cli.h"

#include "core/base/files.h"

typedef struct format {
    const char *extension;
    rn_status (*write)(run *, pool *, const char *path, json_t *notes);
    size_t most_bytes;
    bool normalises;
} format;

static const rn_tensor *saved_weight(const void *file, const char *name)
{
    return safetensors_find(file, name);
}

typedef struct onnx_job {
    network *network;
    rn_onnx_request request;
} onnx_job;

static rn_status fill_onnx(FILE *file, const void *context)
{
    const onnx_job *job = context;

    return job->network->calls->write_onnx(&job->network->model, &job->request, file);
}

static rn_status write_onnx(run *run, pool *pool, const char *path, json_t *notes)
{
    const rn_tensor input = input_like(&run->how, standard_order(&run->how, 1));
    name_list keys = {0}, values = {0};
    const char *key;
    json_t *value;

    json_object_foreach(notes, key, value) {
        APPEND(pool, keys, key);
        APPEND(pool, values, json_string_value(value));
    }
    const rn_onnx_request request = {.input = &input,
                                     .mean = run->how.mean,
                                     .std = run->how.std,
                                     .keys = texts_of(keys),
                                     .values = texts_of(values),
                                     .weight = saved_weight,
                                     .context = &run->loaded.file};

    return write_atomically(path, fill_onnx, &(onnx_job){&run->network, request});
}

/* PyTorch keeps a count of batches beside each running variance, and a strict load asks for it. */
static rn_status write_weights(run *run, pool *pool, const char *path, json_t *notes)
{
    int64_t batches = json_integer_value(json_object_get(run->loaded.progress, "iter"));
    named_views views = {0};

    EACH(weight, run->weights) {
        const char *name = weight->shown.name;

        APPEND(pool, views,
               (named_view){.name = name, .view = *safetensors_find(&run->loaded.file, name)});
        if (!has_suffix(name, ".running_var"))
            continue;
        NEED(name = pool_format(pool, "%.*s.num_batches_tracked", (int)(strrchr(name, '.') - name),
                                name));
        APPEND(pool, views,
               (named_view){.name = name, .view = rn_array(&batches, RN_I64, 0, NULL)});
    }
    NEED(json_object_set_new(notes, "format", json_string("pt")) == 0);
    return safetensors_write(path, &run->network.backend, views, notes);
}

static const format formats[] = {
    {".onnx", write_onnx, RN_MAX_ONNX_BYTES, true},
    {CHECKPOINT_SUFFIX, write_weights, SIZE_MAX, false},
};

static json_t *notes_for(run *run, const format *format)
{
    const size_t flags = JSON_REAL_PRECISION(15);
    json_t *preprocessing = preprocessing_as_json(run);

    /* Left in, these would invite a second normalisation. */
    if (format->normalises) {
        json_object_del(preprocessing, "mean");
        json_object_del(preprocessing, "std");
    }
    return json_pack("{so so}", "classes", as_note(json_texts(run->classes), flags),
                     "preprocessing", as_note(preprocessing, flags));
}

static rn_status write_model(run *run, pool *pool, const format *format, const char *path)
{
    TRY(load_weights(run, false));
    json_t *notes = notes_for(run, format);

    NEED(notes);
    const rn_status status = format->write(run, pool, path, notes);

    json_decref(notes);
    return status;
}

/* These two read headers alone, so a refusal takes no time. */
static bool is_checkpoint(const char *path)
{
    checkpoint file;
    const rn_status status = checkpoint_peek(&file, path);
    const bool found = status == RN_INVALID || (status == RN_OK && file.progress);

    checkpoint_close(&file);
    return found;
}

static rn_status check_size(const char *path, const format *format)
{
    checkpoint file;
    rn_status status = checkpoint_peek(&file, path);
    double bytes = 0;

    EACH(tensor, file.file.tensors)
        bytes += is_weight_name(tensor->name) ? (double)tensor_bytes(&tensor->view) : 0;
    if (status == RN_OK && bytes > (double)format->most_bytes)
        status = refuse("%s has %.0f MiB of weights, and a %s file holds less than %.0f MiB; "
                        "export it as " CHECKPOINT_SUFFIX,
                        path, bytes / MIB, format->extension, (double)format->most_bytes / MIB);
    checkpoint_close(&file);
    return status;
}

rn_status command_export(command_line *line)
{
    const char *path = line->operands.items[1], *extension = strrchr(path, '.');
    job job = job_from(line, RN_JOB_PREDICT);
    const format *format = NULL;
    run *run;

    for (size_t i = 0; extension && i < COUNT(formats); i++)
        format = strcasecmp(extension, formats[i].extension) == 0 ? &formats[i] : format;
    if (!format)
        return refuse("%s: expected a name that ends in .onnx or " CHECKPOINT_SUFFIX, path);
    if (is_checkpoint(path))
        return refuse("%s is a checkpoint, which an export never replaces", path);
    TRY(check_size(job.weights = line->operands.items[0], format));
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = write_model(run, &line->pool, format, path);
    if (status == RN_OK)
        tell(&job.config.listener, RN_INFO, "wrote %s", path);
    run_close(run);
    return status;
}
