/* The rules that a descriptor must keep. */
#include "core/modules/module.h"

#include "core/modules/value.h"

enum { MAX_OPTIONS = 256, MAX_STATE_BYTES = 1 << 30 };

const char *kind_name(uint32_t kind)
{
    static const char *const names[] = {[RN_KIND_HOOK] = "hook",
                                        [RN_KIND_READER] = "reader",
                                        [RN_KIND_MODEL] = "model",
                                        [RN_KIND_BACKEND] = "backend",
                                        [RN_KIND_COMM] = "comm",
                                        [RN_KIND_AUDIT] = "audit",
                                        [RN_KIND_SOURCE] = "source",
                                        [RN_KIND_IMPORTER] = "importer",
                                        [RN_KIND_HUB] = "hub",
                                        [RN_KIND_STORE] = "store",
                                        [RN_KIND_LAYER] = "layer",
                                        [RN_KIND_LOSS] = "loss",
                                        [RN_KIND_OPTIMIZER] = "optimizer",
                                        [RN_KIND_AUGMENT] = "augment",
                                        [RN_KIND_SAMPLER] = "sampler",
                                        [RN_KIND_DATASET] = "dataset"};

    return kind < COUNT(names) ? names[kind] : NULL;
}

bool is_plugin_name(const char *name)
{
    return name && *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")];
}

static rn_status check_option(pool *pool, const rn_descriptor *about, const rn_option *option)
{
    const char *range = option->range;
    rn_texts largest_field;

    if (!is_plugin_name(option->name))
        return refuse("a name is made of lower-case letters, digits, '_' and '-'");
    if (about->kind == RN_KIND_HOOK && position_in("type, enabled, priority", option->name) >= 0)
        return refuse("every hook has that key already");
    if (about->kind == RN_KIND_LAYER && same(option->name, "from"))
        return refuse("every layer has that key already");
    if (about->kind == RN_KIND_LAYER && same(option->name, "with") &&
        option->type != RN_TYPE_TEXT && option->type != RN_TYPE_TEXTS)
        return refuse("it names a layer's further inputs, and so is RN_TEXT or RN_TEXTS");
    if (about->kind == RN_KIND_LAYER &&
        (option->type == RN_TYPE_PATH || option->type == RN_TYPE_PATHS))
        return refuse("a layer's line is part of the model, which holds no paths");
    for (const rn_option *earlier = about->options; earlier < option; earlier++)
        if (same(earlier->name, option->name))
            return refuse("it is declared twice");
    if (!type_name(option) || !option->help)
        return refuse("it needs a known type and a help text");
    if (option->flags & ~(uint64_t)(RN_DURATION | RN_FIXED))
        return refuse("it has a flag that this runner does not know");
    if (option->offset + field_size(option) > about->state_size)
        return refuse("its field lies outside the plugin's struct");
    if (option->type == RN_TYPE_CHOICE && !option->choices)
        return refuse("it needs choices");
    if (range && !(strspn(range, "[(") == 1 && strchr(range, ',') && strpbrk(range, "])")))
        return refuse("its range must be an interval such as [0, 1)");
    if (option->initial && field_size(option))
        TRY_IN(parse_value(pool, option, option->initial, ".", &largest_field), "its default");
    return RN_OK;
}

/* The module's array may have shorter or longer entries than ours. */
static rn_status adopt_options(pool *pool, rn_descriptor *about)
{
    const char *theirs = (const char *)about->options;
    VECTOR(rn_option) options = {0};

    if (theirs && about->option_size < offsetof(rn_option, range))
        return refuse("its descriptor gives an impossible size for an option");
    do {
        if (options.count > MAX_OPTIONS)
            return refuse("its options do not end with RN_OPTIONS_END");
        APPEND(pool, options, (rn_option){0});
        if (theirs &&
            !adopt_struct(&LAST(options), sizeof(rn_option),
                          theirs + (options.count - 1) * about->option_size, about->option_size))
            return refuse("an option sets a field that this runner does not know");
    } while (LAST(options).name);
    about->options = options.items;
    for (const rn_option *option = about->options; option->name; option++)
        TRY_IN(check_option(pool, about, option), "option '%s'", option->name);
    return RN_OK;
}

static rn_status check_hook(const rn_hook_descriptor *hook)
{
    if (hook->ranks > RN_SCORING_RANKS)
        return refuse("its `ranks` is none of the known values");
    if (hook->ranks != RN_ALL_RANKS && (hook->plan_length || hook->plan_step))
        return refuse("a hook that plans the run must run on all ranks");
    return RN_OK;
}

static rn_status check_reader(const rn_reader_descriptor *reader)
{
    if (!reader->accepts || !(reader->decode || reader->open_set || reader->open_clip) ||
        (reader->open_set && !(reader->read && reader->close_set)) ||
        (reader->open_clip && !(reader->read_frame && reader->close_clip)))
        return refuse("a reader needs accepts, and decode or all of open_set, read, close_set "
                      "or all of open_clip, read_frame, close_clip");
    return RN_OK;
}

static rn_status require_calls(bool are_there, const char *names)
{
    return are_there ? RN_OK : refuse("its descriptor needs %s", names);
}

static rn_status check_kind(const module *self)
{
    switch (self->about.kind) {
    case RN_KIND_HOOK:
        return check_hook(&self->hook);
    case RN_KIND_READER:
        return check_reader(&self->reader);
    case RN_KIND_LAYER:
        return require_calls(self->layer.forward && self->layer.backward, "forward and backward");
    case RN_KIND_LOSS:
        return require_calls(self->loss.measure && (self->loss.log_scores ||
                                                    !(self->loss.logits_for || self->loss.to_onnx)),
                             "measure, and log_scores if it has logits_for or to_onnx");
    case RN_KIND_OPTIMIZER:
        return require_calls(self->optimizer.step, "step");
    case RN_KIND_AUGMENT:
        return require_calls(self->augment.apply, "apply");
    case RN_KIND_SAMPLER:
        return require_calls(self->sampler.sample_at, "sample_at");
    default:
        return require_calls(self->dataset.open && self->dataset.read, "open and read");
    }
}

/* A public kind may have been built against any version. The others come with the build. */
static rn_status adopt_kind(const rn_descriptor *theirs, module *module)
{
    static const size_t sizes[] = {
        [RN_KIND_HOOK] = sizeof module->hook,           [RN_KIND_READER] = sizeof module->reader,
        [RN_KIND_LAYER] = sizeof module->layer,         [RN_KIND_LOSS] = sizeof module->loss,
        [RN_KIND_OPTIMIZER] = sizeof module->optimizer, [RN_KIND_AUGMENT] = sizeof module->augment,
        [RN_KIND_SAMPLER] = sizeof module->sampler,     [RN_KIND_DATASET] = sizeof module->dataset};

    if (theirs->kind >= COUNT(sizes)) {
        memcpy(&module->about, theirs,
               MIN(theirs->size, sizeof *module - offsetof(struct module, about)));
        if (!theirs->version || !same(theirs->version, RN_PLUGIN_VERSION))
            return refuse("a %s must come from the same build as the program, version %s",
                          kind_name(theirs->kind), RN_PLUGIN_VERSION);
        return RN_OK;
    }
    if (!adopt_struct(&module->about, sizes[theirs->kind], theirs, theirs->size))
        return refuse("its descriptor sets a field that this runner does not know");
    return check_kind(module);
}

rn_status module_adopt(pool *pool, const void *descriptor, module *module)
{
    const rn_descriptor *theirs = descriptor;
    rn_descriptor *about = &module->about;

    if (theirs->magic != RN_ABI_MAGIC)
        return refuse("its rn_plugin is not a descriptor");
    if (theirs->abi_major != RN_ABI_MAJOR || theirs->abi_minor > RN_ABI_MINOR)
        return refuse("it was built for ABI %u.%u, and this runner has ABI %u.%u",
                      theirs->abi_major, theirs->abi_minor, RN_ABI_MAJOR, RN_ABI_MINOR);
    if (theirs->size < sizeof *theirs || !kind_name(theirs->kind))
        return refuse("its descriptor has an impossible size or an unknown kind");
    *module = (struct module){.path = "the program", .table = descriptor};
    TRY(adopt_kind(theirs, module));
    about->version = about->version ? about->version : "0";
    about->summary = about->summary ? about->summary : "";
    if (!is_plugin_name(about->name))
        return refuse("its name must be made of lower-case letters, digits, '_' and '-'");
    if (about->state_size > MAX_STATE_BYTES)
        return refuse("its struct is larger than 1 GiB");
    return adopt_options(pool, about);
}
