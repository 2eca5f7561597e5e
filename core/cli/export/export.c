/* runner export */
#include "core/cli/export/int8.h"

#include "core/base/files.h"

#include <stdlib.h>
#include <sys/stat.h>

typedef struct format {
    const char *extension;
    rn_status (*write)(run *, const char *path);
    bool (*is_export)(const char *path); /* NULL if the store can tell */
    size_t most_bytes;
} format;

typedef struct onnx_job {
    network *network;
    rn_onnx_request request;
} onnx_job;

static rn_status fill_onnx(FILE *file, const void *context)
{
    const onnx_job *job = context;

    return job->network->calls->write_onnx(&job->network->model, &job->request, file);
}

static rn_status write_graph(run *run, const char *path, const char *const metadata[3])
{
    static const char *const keys[] = {"classes", "preprocessing", "thresholds"};
    const rn_tensor input = input_like(&run->source, standard_spec(&run->source, 1));
    const int64_t count = run->info.thresholds ? 3 : 2;
    const rn_onnx_request request = {.input = &input,
                                     .mean = run->info.mean,
                                     .std = run->info.std,
                                     .keys = {keys, count},
                                     .values = {metadata, count},
                                     .weight = stored_tensor,
                                     .context = &run->store};

    NEED(metadata[0] && metadata[1] && metadata[count - 1]);
    return write_atomically(path, fill_onnx, &(onnx_job){&run->network, request});
}

static rn_status write_onnx(run *run, const char *path)
{
    json_t *names = json_texts(run->source.classes);
    json_t *keys = run->source.calls->preprocessing(&run->source);

    /* The graph normalises. Left in, these would invite a second normalisation. */
    json_object_del(keys, "mean");
    json_object_del(keys, "std");
    json_object_del(keys, "target_mean");
    json_object_del(keys, "target_std");
    char *classes = json_dumps(names, 0),
         *preprocessing = json_dumps(keys, JSON_REAL_PRECISION(15));
    char *thresholds = json_dumps(run->store.loaded.thresholds, 0);
    const rn_status status =
        write_graph(run, path, (const char *[]){classes, preprocessing, thresholds});

    free(thresholds);
    free(classes);
    free(preprocessing);
    json_decref(names);
    json_decref(keys);
    return status;
}

static rn_status write_weights(run *run, const char *path)
{
    return run->store.calls->export_model(&run->store, path);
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

static const format formats[] = {
    {".onnx", write_onnx, is_onnx_export, RN_MAX_ONNX_BYTES},
    {RN_CHECKPOINT_SUFFIX, write_weights, NULL, SIZE_MAX},
    {"/", write_weights, NULL, SIZE_MAX},
};

static rn_status check_target(const rn_store *store, const char *path, const format *format)
{
    rn_file_summary file;
    struct stat status;

    if (lstat(path, &status) != 0)
        return RN_OK;
    (void)store->calls->summarize(path, &file);
    if (file.is_checkpoint)
        return refuse("%s is a checkpoint, which an export never replaces", path);
    if (!(S_ISREG(status.st_mode) || has_suffix(path, "/")) ||
        !(format->is_export ? format->is_export(path) : file.is_export))
        return refuse("%s exists, and is not an earlier export; choose another name", path);
    return status.st_mode & S_IWUSR ? RN_OK : refuse("%s is read-only; choose another name", path);
}

static rn_status write_model(command_line *line, run *run, const format *format, const char *path)
{
    if (run->store.loaded.is_int8)
        return refuse("%s is in int8, which only runner reads; export its float model",
                      run->store.loaded.path);
    EACH(hook, run->hooks.all)
        if (run->store.calls->changes_answers(&run->store, hook->handle.name))
            return refuse("hook '%s' changes this model's answers, and an export cannot carry it; "
                          "ship the run's " RN_MODEL_FILE
                          ", or do without it by hook.%s.enabled=no",
                          hook->handle.name, hook->handle.name);
    EACH(hook, run->hooks.all)
        for (size_t i = 0; hook->adds_fields && i < hook->attachments.count; i++)
            run->network.calls->detach(&run->network.model, hook->attachments.items[i]);
    TRY(run->store.calls->load_weights(&run->store, false));
    return line->int8 ? export_int8(line, run, path) : format->write(run, path);
}

static rn_status check_size(const rn_store *store, const char *path, const format *format)
{
    rn_file_summary file;

    TRY(store->calls->summarize(path, &file));
    if (file.weight_bytes <= (double)format->most_bytes)
        return RN_OK;
    return refuse("%s has %.0f MiB of weights, and a %s file holds less than %.0f MiB; export it "
                  "as " RN_CHECKPOINT_SUFFIX,
                  path, file.weight_bytes / MIB, format->extension,
                  (double)format->most_bytes / MIB);
}

/* These checks read headers alone, so a refusal takes no time. */
static rn_status prepare(command_line *line, const format *format, rn_store *store, job *job)
{
    TRY(check_target(store, line->operands.items[1], format));
    if (line->int8)
        return same(format->extension, RN_CHECKPOINT_SUFFIX)
                   ? job_for_int8(line, job)
                   : refuse("--int8 writes a file whose name ends in " RN_CHECKPOINT_SUFFIX);
    if (line->data || line->max_loss > 0 || line->json)
        return refuse("--data, --max-loss and --json go with --int8");
    TRY(job_for_model(line, RN_JOB_PREDICT, (rn_texts){0}, job));
    TRY(store->calls->find_model(&line->pool, job->weights, &job->weights));
    return check_size(store, job->weights, format);
}

rn_status command_export(command_line *line)
{
    const char *path = line->operands.items[1],
               *extension = strrchr(path, has_suffix(path, "/") ? '/' : '.');
    const format *format = NULL;
    config empty = {0};
    rn_store store;
    job job;
    run *run;

    for (size_t i = 0; extension && i < COUNT(formats); i++)
        format = strcasecmp(extension, formats[i].extension) == 0 ? &formats[i] : format;
    if (!format)
        return refuse("%s: expected a name that ends in .onnx or " RN_CHECKPOINT_SUFFIX
                      ", or in / for a folder",
                      path);
    rn_status status = store_open(&store, &empty, NULL);

    if (status == RN_OK)
        status = prepare(line, format, &store, &job);
    store_close(&store);
    config_free(&empty);
    TRY(status);
    status = run_open(&run, &job);
    if (status == RN_OK)
        status = write_model(line, run, format, path);
    if (status == RN_OK)
        tell(&job.config.listener, RN_INFO, "wrote %s", path);
    run_close(run);
    return status;
}
