/* runner export */
#include "core/cli/cli.h"

#include "core/base/files.h"

#include <sys/stat.h>

typedef struct format {
    const char *extension;
    rn_status (*write)(run *, const char *path, json_t *preprocessing);
    bool (*is_export)(const char *path);
    size_t most_bytes;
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

static rn_status write_graph(run *run, const char *path, const char *const notes[2])
{
    static const char *const keys[] = {"classes", "preprocessing"};
    const rn_tensor input = input_like(&run->source, standard_spec(&run->source, 1));
    const rn_onnx_request request = {.input = &input,
                                     .mean = run->info.mean,
                                     .std = run->info.std,
                                     .keys = {keys, COUNT(keys)},
                                     .values = {notes, COUNT(keys)},
                                     .weight = saved_weight,
                                     .context = &run->loaded.file};

    NEED(notes[0] && notes[1]);
    return write_atomically(path, fill_onnx, &(onnx_job){&run->network, request});
}

static rn_status write_onnx(run *run, const char *path, json_t *preprocessing)
{
    /* The graph normalises. Left in, these would invite a second normalisation. */
    json_object_del(preprocessing, "mean");
    json_object_del(preprocessing, "std");
    json_t *classes = as_note(json_texts(run->source.classes), 0);
    json_t *how = as_note(json_incref(preprocessing), JSON_REAL_PRECISION(15));
    const rn_status status = write_graph(
        run, path, (const char *[]){json_string_value(classes), json_string_value(how)});

    json_decref(classes);
    json_decref(how);
    return status;
}

static rn_status write_weights(run *run, const char *path, json_t *preprocessing)
{
    json_t *facts = json_pack("{sb}", "exported", true);

    NEED(facts);
    /* Any hook that was part of the model has been switched off. Scores are of the model as it was.
     */
    if (json_array_size(json_object_get(run->loaded.facts, "model_hooks")) ||
        run->source.calls->changed_preprocessing(&run->source, run->loaded.preprocessing) ||
        compare_layers(run) != RN_OK)
        json_object_del(run->loaded.facts, "scores");
    json_object_del(run->loaded.facts, "model_hooks");
    const rn_status status =
        write_model_file(&run->loaded, (model_request){&run->recorded, preprocessing, facts},
                         &run->network.backend, path);

    json_decref(facts);
    return status;
}

/* It starts with the version of the format, and then the producer's name. */
static bool is_onnx_export(const char *path)
{
    static const char producer[] = "\x12\x06runner";
    char start[2 + sizeof producer - 1] = "";
    FILE *file = fopen(path, "rbe");
    const bool has_start = file && fread(start, sizeof start, 1, file) == 1;

    if (file)
        fclose(file);
    return has_start && start[0] == '\x08' && memcmp(start + 2, producer, sizeof producer - 1) == 0;
}

/* These read headers alone, so a refusal takes no time. */
static file_kind kind_of(const char *path)
{
    checkpoint file;
    const bool is_sound = checkpoint_peek(&file, path) == RN_OK;
    const file_kind kind = is_sound || file.kind != FILE_EXPORT ? file.kind : FILE_OF_WEIGHTS;

    checkpoint_close(&file);
    return kind;
}

static bool is_weights_export(const char *path)
{
    return kind_of(path) == FILE_EXPORT;
}

static const format formats[] = {
    {".onnx", write_onnx, is_onnx_export, RN_MAX_ONNX_BYTES},
    {CHECKPOINT_SUFFIX, write_weights, is_weights_export, SIZE_MAX},
};

static rn_status check_target(const char *path, const format *format)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return RN_OK;
    if (kind_of(path) == FILE_CHECKPOINT)
        return refuse("%s is a checkpoint, which an export never replaces", path);
    if (!S_ISREG(status.st_mode) || !format->is_export(path))
        return refuse("%s exists, and is not an earlier export; choose another name", path);
    return status.st_mode & S_IWUSR ? RN_OK : refuse("%s is read-only; choose another name", path);
}

static rn_status write_model(run *run, const format *format, const char *path)
{
    EACH(hook, run->hooks.all)
        if (is_model_hook(&run->loaded, hook->handle.name))
            return refuse("hook '%s' changes this model's answers, and an export cannot carry it; "
                          "ship the run's " MODEL_FILE ", or do without it by hook.%s.enabled=no",
                          hook->handle.name, hook->handle.name);
    TRY(load_weights(run, false));
    json_t *preprocessing = run->source.calls->preprocessing(&run->source);

    NEED(preprocessing);
    const rn_status status = format->write(run, path, preprocessing);

    json_decref(preprocessing);
    return status;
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
    const format *format = NULL;
    job job;
    run *run;

    for (size_t i = 0; extension && i < COUNT(formats); i++)
        format = strcasecmp(extension, formats[i].extension) == 0 ? &formats[i] : format;
    if (!format)
        return refuse("%s: expected a name that ends in .onnx or " CHECKPOINT_SUFFIX, path);
    TRY(check_target(path, format));
    TRY(job_for_model(line, RN_JOB_PREDICT, (rn_texts){0}, &job));
    TRY(find_model(&line->pool, job.weights, &job.weights));
    TRY(check_size(job.weights, format));
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = write_model(run, format, path);
    if (status == RN_OK)
        tell(&job.config.listener, RN_INFO, "wrote %s", path);
    run_close(run);
    return status;
}
