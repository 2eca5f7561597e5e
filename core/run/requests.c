/* What hooks and signals have asked of the loop. Whatever one rank is asked, all do. */
#include "core/run/run.h"

enum { MAX_SAVE_NAME = 200, WARNINGS_REMEMBERED = 4096 };

/* A note is one of these letters, a text and a NUL. */
enum { SAVE = 's', STOP = 'x', WARNING = 'w' };

static rn_status add_save(requests *requests, const char *file)
{
    EACH(asked, requests->saves)
        if (same(*asked, file))
            return RN_OK;
    APPEND(&requests->memory, requests->saves, pool_format(&requests->memory, "%s", file));
    NEED(LAST(requests->saves));
    return RN_OK;
}

rn_status request_save(run *self, const char *name)
{
    char file[MAX_SAVE_NAME + sizeof CHECKPOINT_SUFFIX];

    if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > MAX_SAVE_NAME ||
        !is_utf8(name))
        return refuse("'%s' cannot be a checkpoint's name", name);
    snprintf(file, sizeof file, "%s" CHECKPOINT_SUFFIX, name);
    return add_save(&self->requests, file);
}

static rn_status add_note(notes *notes, char kind, const char *text)
{
    APPEND(&notes->memory, notes->text, kind);
    do
        APPEND(&notes->memory, notes->text, *text);
    while (*text++);
    return RN_OK;
}

bool note_warning(run *self, const char *text)
{
    if (self->info.world_size == 1)
        return true;
    if (json_object_get(self->warnings, text))
        return false;
    if (json_object_size(self->warnings) == WARNINGS_REMEMBERED)
        json_object_clear(self->warnings);
    json_object_set_new_nocheck(self->warnings, text, json_true());
    if (!leads(&self->ranks))
        add_note(&self->notes, WARNING, text);
    return true;
}

static rn_status read_notes(run *self)
{
    requests *requests = &self->requests;
    notes *notes = &self->notes;
    bytes all;

    EACH(file, requests->saves)
        TRY(add_note(notes, SAVE, *file));
    if (*requests->stop)
        TRY(add_note(notes, STOP, requests->stop));
    TRY(gather(&self->ranks.layout.world, &notes->memory, notes->text.items, notes->text.count,
               &all));
    requests->saves.count = 0;
    *requests->stop = '\0';
    for (const char *note = all.data; note < all.data + all.size; note += strlen(note) + 1)
        if (*note == SAVE)
            TRY(add_save(requests, note + 1));
        else if (*note == STOP && !*requests->stop)
            snprintf(requests->stop, sizeof requests->stop, "%s", note + 1);
        else if (*note == WARNING && self->info.leads)
            tell(&self->config.listener, RN_WARNING, "%s", note + 1);
    return RN_OK;
}

rn_status merge_requests(run *self, bool *interrupted)
{
    enum { VALIDATION, INTERRUPT, NOTES, FLAGS };
    requests *requests = &self->requests;
    int32_t any[FLAGS] = {requests->validation, is_interrupted(self),
                          requests->saves.count || *requests->stop || self->notes.text.count};

    rn_reduce(&self->ranks.layout.world, any, FLAGS, RN_I32, RN_MAX);
    requests->validation = any[VALIDATION];
    if (interrupted)
        *interrupted = any[INTERRUPT];
    const rn_status status = any[NOTES] && self->info.world_size > 1 ? read_notes(self) : RN_OK;

    pool_free(&self->notes.memory);
    self->notes = (notes){0};
    return status;
}
