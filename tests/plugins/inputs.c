/* Writes what each of some modules is given, in PyTorch's order, to MODULE.f32. */
#include <runner/hook.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    rn_texts modules;
} inputs;

static const rn_option options[] = {
    RN_TEXTS(inputs, modules, NULL, "Where."),
    RN_OPTIONS_END,
};

static rn_status write_input(rn_hook *hook, rn_module_call *call)
{
    const size_t count = (size_t)rn_elements(call->input);
    float *values = calloc(count, sizeof *values);
    char path[256];

    snprintf(path, sizeof path, "%s.f32", call->module);
    FILE *file = fopen(path, "w");
    const bool written = file && values && rn_read(hook, call->input, values) == RN_OK &&
                         fwrite(values, sizeof *values, count, file) == count;

    free(values);
    return file && fclose(file) == 0 && written ? RN_OK : rn_fail(hook, "cannot write %s", path);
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
