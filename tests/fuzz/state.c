/* An input is a list of changes to a real checkpoint, one a line:
 *
 *     KEY JSON                     sets a key of the progress, or removes it if that is not JSON
 *     hook/NAME TYPE 2x3 VALUE...  sets a tensor; the last value fills the rest
 *     hook/NAME text TEXT          sets a tensor of bytes
 *     planned                      adds a hook that plans the steps
 *
 * The file is sealed again, and a run with every bundled hook that keeps state resumes from it.
 * The run must end well, with a sound checkpoint, or say why not. */
#include "fuzz.h"

#include "core/run/run.h"
#include "plugins/stores/run_folder/checkpoint.h"

#include <runner/runner.h>

#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>

#define LAST_FILE "run/last" RN_CHECKPOINT_SUFFIX

enum { MOST_VALUES = 4096 };

/* Two epochs of two steps. Step 3 comes after a validation, and in the middle of an update. */
static const char recipe[] =
    "[run]\ndir = run\nbackend = reference\nthreads = 1\n"
    "[data]\ntrain = images\nval = images\non_error = skip\n"
    "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n"
    "[train]\nepochs = 2\nbatch = 2\naccumulate = 2\n"
    "[hook.checkpoint]\nunit = iter\ninterval = 3\nsave_last = no\n"
    "[hook.logger]\ninterval = 1\nwindow = 4\n[hook.report]\ninterval = 0\n"
    "[hook.ema]\nkind = swa\n[hook.early_stop]\nmonitor = loss\n[hook.tensorboard]\n";

typedef struct kept_file {
    const char *path;
    input content; /* without data for a folder */
} kept_file;

static checkpoint original;
static VECTOR(kept_file) run_files;

static void plan_no_change(rn_hook *hook, rn_step_plan *plan)
{
    (void)hook, (void)plan;
}

static rn_status resume(bool is_planned)
{
    typedef char planner;
    static const rn_hook_descriptor hook = RN_OWN_HOOK(planner, .plan_step = plan_no_change);
    const rn_hook_descriptor *const own[] = {is_planned ? &hook : NULL, NULL};
    const job job = {
        .kind = RN_JOB_TRAIN, .resume = true, .config = {.path = "recipe.ini", .own_hooks = own}};
    run *run;
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = run_training(run);
    run_close(run);
    return status;
}

static int keep_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    pool *pool = &original.file.memory;

    (void)status, (void)walk;
    if (!has_suffix(path, RN_CHECKPOINT_SUFFIX))
        APPEND(pool, run_files,
               (kept_file){pool_format(pool, "%s", path),
                           type == FTW_D ? (input){0} : file_input(pool, path)});
    return 0;
}

static char *tensor_line(pool *pool, const named_view *tensor)
{
    const rn_tensor *view = &tensor->view;
    const rn_tensor numbers =
        rn_array(NEW(pool, rn_elements(view), double), RN_F64, view->rank, view->shape);
    char *line = pool_format(pool, "%s %s", tensor->name, dtype_name(view->dtype));

    if (view->dtype == RN_U8)
        return pool_format(pool, "%s text %.*s\n", tensor->name, (int)rn_elements(view),
                           (const char *)view->data);
    MUST(copy_tensor(NULL, &numbers, view));
    for (int64_t axis = 0; axis < view->rank; axis++)
        line = pool_format(pool, "%s%c%" PRId64, line, axis ? 'x' : ' ', view->shape[axis]);
    for (int64_t i = 0; i < rn_elements(view); i++)
        line = pool_format(pool, "%s %g", line, ((const double *)numbers.data)[i]);
    return pool_format(pool, "%s\n", line);
}

static void add_seeds(pool *pool)
{
    const char *key;
    json_t *value;

    json_object_foreach(original.facts, key, value) {
        char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

        add_seed(text_input(pool_format(pool, "%s %s\n", key, text)));
        free(text);
    }
    EACH(tensor, original.file.tensors)
        if (after_prefix(tensor->name, "hook/"))
            add_seed(text_input(tensor_line(pool, tensor)));
    add_seed(text_input("after_validation [\"epoch_1.safetensors\"]\n"));
    add_seed(text_input("stopped \"a hook\"\n"));
    add_seed(text_input("iter 8\nepoch 4\nbatch 0\nsample 0\naccumulated 0\n"));
    add_seed(text_input("planned\n"));
    add_seed(text_input("hook/logger/losses_seen I64 1 -3\n"));
    add_seed(text_input("hook/metrics/epoch_samples I64 1 9223372036854775807\n"));
    add_bad_seed(text_input("hook/ema/steps I64 1 -1\n"), "is damaged");
    add_bad_seed(text_input("planned\niter 1000000000000\n"), "past the end of a hook's plan");
    add_bad_seed(text_input("updates 9223372036854775807\n"), "its 'updates' is no count");
    add_bad_seed(text_input("accumulated -1\n"), "its 'accumulated' is no count");
    add_bad_seed(text_input("rate_factor\n"), "its 'rate_factor' is no factor");
}

static void prepare(void)
{
    static const char images[] = "\0\0\x08\x03\0\0\0\x04\0\0\0\x01\0\0\0\x02"
                                 "  zz  zz";
    static const char labels[] = "\0\0\x08\x01\0\0\0\x04\0\x01\x01\0";

    prepare_store();
    put_file("images", (input){images, sizeof images - 1});
    put_file("labels", (input){labels, sizeof labels - 1});
    put_file("recipe.ini", text_input(recipe));
    MUST(resume(false));
    MUST(checkpoint_open(&original, "run/iter_3" RN_CHECKPOINT_SUFFIX));
    CHECK(nftw("run", keep_file, 8, FTW_PHYS) == 0);
    add_seeds(&original.file.memory);
}

static char *next_word(char **rest)
{
    char *word = *rest, *end = strchrnul(word, ' ');

    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static void fill(const rn_tensor *tensor, char *values)
{
    const char *word = "0";

    for (int64_t i = 0; i < rn_elements(tensor); i++) {
        word = *values ? next_word(&values) : word;
        if (tensor->dtype == RN_F64)
            ((double *)tensor->data)[i] = strtod(word, NULL);
        else if (tensor->dtype == RN_F32)
            ((float *)tensor->data)[i] = strtof(word, NULL);
        else
            memcpy((char *)tensor->data + i * rn_dtype_size(tensor->dtype),
                   &(int64_t){strtoll(word, NULL, 10)}, (size_t)rn_dtype_size(tensor->dtype));
    }
}

/* False if the words describe no tensor. */
static bool read_tensor(pool *pool, char *words, rn_tensor *tensor)
{
    const char *type = next_word(&words);
    int64_t shape[RN_MAX_RANK], rank = 0, count = 1;
    int32_t dtype = RN_BF16;

    *tensor = rn_vector(words, RN_U8, (int64_t)strlen(words));
    if (same(type, "text"))
        return true;
    while (dtype && !same(dtype_name(dtype), type))
        dtype--;
    for (char *axes = next_word(&words); *axes && rank < RN_MAX_RANK; axes += *axes != '\0') {
        shape[rank] = strtoll(axes, &axes, 10);
        if (shape[rank] < 0 || shape[rank] > MOST_VALUES / count)
            return false;
        count *= MAX(1, shape[rank]);
        rank++;
    }
    *tensor = rn_array(NEW(pool, count, int64_t), dtype, rank, shape);
    fill(tensor, words);
    return dtype != 0;
}

/* Only a tensor that the checkpoint has can be changed, or removed. */
static void change_tensor(pool *pool, named_views *tensors, const char *name, char *words)
{
    EACH(tensor, *tensors)
        if (same(tensor->name, name)) {
            if (!read_tensor(pool, words, &tensor->view))
                *tensor = tensors->items[--tensors->count];
            return;
        }
}

static void change_progress(json_t *progress, const char *key, const char *text)
{
    if (json_object_set_new(progress, key, json_loads(text, JSON_DECODE_ANY, NULL)) != 0)
        json_object_del(progress, key);
}

static void write_changed(pool *pool, char *changes)
{
    const size_t count = original.file.tensors.count;
    named_views tensors = {NEW(pool, count, named_view), count, count};
    json_t *notes = json_deep_copy(json_object_get(original.file.header, "__metadata__"));
    json_t *progress = json_deep_copy(original.facts);

    for (size_t i = 0; i < count; i++) {
        tensors.items[i] = original.file.tensors.items[i];
        tensors.items[i].any_value = true;
    }
    for (char *line; (line = next_line(&changes));) {
        const char *key = next_word(&line);

        if (after_prefix(key, "hook/"))
            change_tensor(pool, &tensors, key, line);
        else
            change_progress(progress, key, line);
    }
    char *text = json_dumps(progress, JSON_COMPACT);

    json_object_set_new(notes, "runner.progress", json_string(confined(pool, text_input(text))));
    json_object_del(notes, "runner.checksum");
    MUST(safetensors_write(LAST_FILE, NULL, tensors, notes));
    free(text);
    json_decref(progress);
    json_decref(notes);
}

static bool feed_state(pool *scratch, input given)
{
    checkpoint last;

    remove_folder("run");
    EACH(file, run_files)
        if (file->content.data)
            put_file(file->path, file->content);
        else
            MUST(make_folders(file->path));
    write_changed(scratch, pool_copy(scratch, given.data, given.size));
    const bool taken =
        accepted(resume(memmem(given.data, given.size, "planned", strlen("planned"))));

    MUST(checkpoint_open(&last, LAST_FILE));
    checkpoint_close(&last);
    return taken;
}

const harness state_harness = {"state", prepare, feed_state,
                               "U8|I32|I64|F32|F64|BF16|text|x|x0|512|513|null|true|[]|{}|\"\"|0.5|"
                               "last.safetensors|best.safetensors",
                               .quick_rounds = 60};
