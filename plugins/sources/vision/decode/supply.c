#include "supply.h"

typedef struct delivery {
    rn_dataset_bytes public; /* first, for make_room to find the rest */
    canvas *canvas;          /* NULL if only the size is wanted */
    size_t size;
    bool has_room;
} delivery;

static rn_status make_room(rn_dataset_bytes *public, uint64_t count, uint8_t **room)
{
    delivery *self = (delivery *)public;

    self->size = count;
    self->has_room = false;
    if (!self->canvas)
        return fail("only its size was wanted");
    if (count > (uint64_t)MAX_FILE_MIB << 20)
        return fail("the file is larger than the limit of %d MiB", MAX_FILE_MIB);
    TRY(canvas_hold_file(self->canvas, count));
    *room = self->canvas->file.bytes;
    self->has_room = true;
    return RN_OK;
}

static rn_status deliver(const supply *self, int64_t position, delivery *delivery)
{
    const rn_dataset_descriptor *calls = self->plugin->calls;
    const activity outer = enter_instance(self->plugin, "read");

    delivery->public = (rn_dataset_bytes){sizeof delivery->public, make_room};
    rn_status status = calls->read(&self->plugin->handle, &self->public, position - self->first,
                                   &delivery->public);

    if (status == RN_OK && !delivery->has_room)
        status = fail("it gave no bytes");
    return leave_plugin(outer, status) == RN_OK ? RN_OK : RN_FAILED;
}

rn_status supply_load(const supply *self, int64_t position, canvas *canvas)
{
    TRY(deliver(self, position, &(delivery){.canvas = canvas}));
    return canvas->file.size ? RN_OK : fail("the file is empty");
}

size_t supply_size(const supply *self, int64_t position)
{
    delivery delivery = {0};

    deliver(self, position, &delivery);
    forget_reason();
    return delivery.size;
}

/* The reason for an earlier failure stays as it is. */
void close_supplies(supply *newest)
{
    const activity outer = *current_activity();

    for (supply *self = newest; self; self = self->older) {
        const rn_dataset_descriptor *calls = self->plugin->calls;

        *current_activity() = (activity){self->plugin->kind, self->plugin->handle.name, "close"};
        if (calls->close)
            calls->close(&self->plugin->handle, &self->public);
    }
    *current_activity() = outer;
}
