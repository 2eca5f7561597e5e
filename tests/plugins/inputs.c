/* Writes what each of some modules is given, in PyTorch's order, to MODULE.f32, and adds a line
 * about the pass to MODULE.txt. */
#include <runner/hook.h>

#include <stdio.h>

typedef struct {
    rn_texts modules;
} inputs;

static const rn_option options[] = {
    RN_TEXTS(inputs, modules, NULL, "Where."),
    RN_OPTIONS_END,
};

static rn_status put(rn_hook *hook, const char *module, const char *suffix, const char *mode,
                     const void *bytes, size_t size)
{
    char path[256];

    snprintf(path, sizeof path, "%s.%s", module, suffix);
    FILE *file = fopen(path, mode);
    const bool written = file && fwrite(bytes, 1, size, file) == size;

    return file && fclose(file) == 0 && written ? RN_OK : rn_fail(hook, "cannot write %s", path);
}

static rn_status write_input(rn_hook *hook, rn_module_call *call)
{
    rn_tensor values;
    char line[80];
    const int length = snprintf(line, sizeof line, "training=%d first=%d count=%d\n",
                                call->training, (int)call->first, (int)call->input->shape[0]);

    RN_TRY(put(hook, call->module, "txt", "a", line, (size_t)length));
    RN_TRY(rn_fetch(hook, call->input, RN_F32, &values));
    return put(hook, call->module, "f32", "w", values.data,
               (size_t)rn_elements(&values) * sizeof(float));
}

static rn_status create(rn_hook *hook)
{
    const rn_texts modules = ((const inputs *)rn_state(hook))->modules;
    int64_t handle;

    for (int64_t i = 0; i < modules.count; i++)
        RN_TRY(rn_attach(hook, modules.items[i], RN_FORWARD_PRE, write_input, &handle));
    return RN_OK;
}

RN_HOOK(inputs, .summary = "Write modules' inputs to files.", .options = options, .create = create);
