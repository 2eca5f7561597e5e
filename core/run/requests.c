#include "core/run/requests.h"

#include <runner/private/store.h>

enum { MAX_SAVE_NAME = 200 };

/* Between ranks, an item is one of these letters, a text and a NUL. */
enum { SAVE = 's', STOP = 'x', WARNING = 'w' };

typedef VECTOR(char) packet;

static rn_status add_save(requests *self, const char *file)
{
    EACH(asked, self->saves)
        if (same(*asked, file))
            return RN_OK;
    APPEND(&self->memory, self->saves, pool_format(&self->memory, "%s", file));
    NEED(LAST(self->saves));
    return RN_OK;
}

rn_status request_save(requests *self, const char *name)
{
    char file[MAX_SAVE_NAME + sizeof RN_CHECKPOINT_SUFFIX];

    if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > MAX_SAVE_NAME ||
        !is_utf8(name))
        return refuse("'%s' cannot be a checkpoint's name", name);
    snprintf(file, sizeof file, "%s" RN_CHECKPOINT_SUFFIX, name);
    return add_save(self, file);
}

static rn_status pack_item(pool *scratch, packet *mine, char kind, const char *text)
{
    APPEND(scratch, *mine, kind);
    do
        APPEND(scratch, *mine, *text);
    while (*text++);
    return RN_OK;
}

static rn_status exchange(requests *self, pool *scratch)
{
    packet mine = {0};
    bytes all;

    EACH(warning, self->messages->for_leader.list)
        TRY(pack_item(scratch, &mine, WARNING, warning->text));
    EACH(file, self->saves)
        TRY(pack_item(scratch, &mine, SAVE, *file));
    if (*self->stop)
        TRY(pack_item(scratch, &mine, STOP, self->stop));
    TRY(gather(&self->ranks->layout.world, scratch, mine.items, mine.count, &all));
    self->saves.count = 0;
    *self->stop = '\0';
    for (const char *item = all.data; item < all.data + all.size; item += strlen(item) + 1)
        if (*item == SAVE)
            TRY(add_save(self, item + 1));
        else if (*item == STOP && !*self->stop)
            snprintf(self->stop, sizeof self->stop, "%s", item + 1);
        else if (*item == WARNING && leads(self->ranks))
            hear(self->messages, RN_WARNING, item + 1);
    return RN_OK;
}

rn_status merge_requests(requests *self, bool *interrupted)
{
    enum { VALIDATION, INTERRUPT, ITEMS, FLAGS };
    const rn_group *world = &self->ranks->layout.world;
    int32_t any[FLAGS] = {self->validation, is_interrupted(self),
                          self->saves.count || *self->stop ||
                              self->messages->for_leader.list.count};
    pool scratch = {0};

    rn_reduce(world, any, FLAGS, RN_I32, RN_MAX);
    self->validation = any[VALIDATION];
    if (interrupted)
        *interrupted = any[INTERRUPT];
    const rn_status status = any[ITEMS] && world->size > 1 ? exchange(self, &scratch) : RN_OK;

    pool_free(&scratch);
    empty_queue(&self->messages->for_leader);
    return status;
}
