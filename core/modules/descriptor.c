/* The rules that a descriptor must keep. */
#include "core/modules/module.h"

#include "core/modules/value.h"

enum { MAX_OPTIONS = 256, MAX_STATE_BYTES = 1 << 30 };

static const struct kind {
    uint32_t number;
    const char *name;
    size_t size;
} kinds[] = {
    {RN_KIND_HOOK, "hook", sizeof(rn_hook_descriptor)},
    {RN_KIND_READER, "reader", sizeof(rn_reader_descriptor)},
    {RN_KIND_MODEL, "model", sizeof(rn_model_descriptor)},
    {RN_KIND_BACKEND, "backend", sizeof(rn_backend_descriptor)},
    {RN_KIND_COMM, "comm", sizeof(rn_comm_descriptor)},
    {RN_KIND_AUDIT, "audit", sizeof(rn_audit_descriptor)},
    {RN_KIND_SOURCE, "source", 0},
    {RN_KIND_IMPORTER, "importer", 0},
    {RN_KIND_HUB, "hub", 0},
};

static const struct kind *find_kind(uint32_t number)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (kinds[i].number == number)
            return &kinds[i];
    return NULL;
}

const char *kind_name(uint32_t kind)
{
    return find_kind(kind) ? find_kind(kind)->name : NULL;
}

bool is_plugin_name(const char *name)
{
    return name && *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")];
}

bool adopt_struct(void *ours, size_t size, const void *theirs, size_t their_size)
{
    memcpy(ours, theirs, MIN(size, their_size));
    for (size_t i = size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return false;
    return true;
}

static rn_status check_option(pool *pool, const rn_descriptor *about, const rn_option *option)
{
    const char *range = option->range;
    rn_texts largest_field;

    if (!is_plugin_name(option->name))
        return refuse("a name is made of lower-case letters, digits, '_' and '-'");
    if (about->kind == RN_KIND_HOOK && position_in("type, enabled, priority", option->name) >= 0)
        return refuse("every hook has that key already");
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

rn_status module_adopt(pool *pool, const void *descriptor, module *module)
{
    const rn_descriptor *theirs = descriptor;
    rn_descriptor *about = &module->about;

    if (theirs->magic != RN_ABI_MAGIC)
        return refuse("its rn_plugin is not a descriptor");
    if (theirs->abi_major != RN_ABI_MAJOR || theirs->abi_minor > RN_ABI_MINOR)
        return refuse("it was built for ABI %u.%u, and this runner has ABI %u.%u",
                      theirs->abi_major, theirs->abi_minor, RN_ABI_MAJOR, RN_ABI_MINOR);
    const struct kind *kind = theirs->size < sizeof *theirs ? NULL : find_kind(theirs->kind);

    if (!kind)
        return refuse("its descriptor has an impossible size or an unknown kind");
    *module = (struct module){.path = "the program", .table = descriptor};
    if (!kind->size)
        *about = *theirs;
    else if (!adopt_struct(about, kind->size, theirs, theirs->size))
        return refuse("its descriptor sets a field that this runner does not know");
    about->version = about->version ? about->version : "0";
    about->summary = about->summary ? about->summary : "";
    if (!is_plugin_name(about->name))
        return refuse("its name must be made of lower-case letters, digits, '_' and '-'");
    if (about->kind >= RN_KIND_MODEL &&
        ((kind->size && about->size != kind->size) || !same(about->version, RN_PLUGIN_VERSION)))
        return refuse("a %s must come from the same build as the program, version %s", kind->name,
                      RN_PLUGIN_VERSION);
    if (about->state_size > MAX_STATE_BYTES)
        return refuse("its struct is larger than 1 GiB");
    if (about->kind == RN_KIND_HOOK)
        TRY(check_hook(&module->hook));
    if (about->kind == RN_KIND_READER)
        TRY(check_reader(&module->reader));
    return adopt_options(pool, about);
}
