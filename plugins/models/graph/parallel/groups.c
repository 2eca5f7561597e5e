#include "groups.h"

#include "grid.h"

static group group_of(groups *self, const rn_group *among, int colour)
{
    return (group){.all = self, .ranks = rn_split(among, colour)};
}

/* Sums of gradients have groups of their own, so that their order among other calls is free. */
rn_status form_groups(groups *self, const rn_layout *layout, device *device)
{
    const int sheet = layout->side * layout->side;
    const int tile = layout->grid == RN_GRID_2_5D ? layout->place % sheet : layout->place;

    *self = (groups){.layout = layout, .device = device};
    self->world = group_of(self, &layout->world, 0);
    self->data = group_of(self, &layout->data, 0);
    self->replicas = group_of(self, &layout->data, 0);
    self->tile_replicas = group_of(self, &layout->data, tile);
    self->grid = group_of(self, &layout->data, layout->replica);
    self->rows = group_of(self, &self->grid.ranks, row_group_of(layout));
    if (layout->world.size > 1)
        NEED(self->staging = NEW(device->pool, 3 * STRIP, float));
    return RN_OK;
}

static void tell_peers(void *ranks, void *bytes, size_t count)
{
    rn_broadcast(ranks, bytes, count, 0);
}

rn_status link_groups(groups *self)
{
    group *summing[] = {&self->world, &self->replicas,
                        self->layout->grid_size > 1 ? &self->tile_replicas : NULL,
                        self->layout->sync_norm ? &self->data : NULL};

    for (size_t i = 0; i < COUNT(summing) && self->device->backend->ops.link; i++) {
        if (!summing[i])
            continue;
        rn_group *ranks = &summing[i]->ranks;
        const rn_peers peers = {ranks->rank, ranks->size, tell_peers, ranks};

        if (ranks->size > 1)
            TRY(BACKEND(self->device, link, &peers, &summing[i]->link));
    }
    return RN_OK;
}

static void combine_on_host(const group *group, void *values, int64_t count, int32_t dtype,
                            int32_t how)
{
    groups *self = group->all;
    const int64_t size = rn_dtype_size(dtype);

    for (int64_t done = 0; done < count; done += STRIP) {
        const int64_t now = MIN(STRIP, count - done);
        char *strip = (char *)values + done * size;

        if (BACKEND(self->device, download, self->staging, strip, (size_t)(now * size)))
            self->staging_failed = true;
        rn_reduce(&group->ranks, self->staging, now, dtype, how);
        BACKEND(self->device, upload, strip, self->staging, (size_t)(now * size));
    }
}

void start_sum(const group *group, float *values, int64_t count)
{
    rn_backend *backend = group->all->device->backend;

    if (group->ranks.size == 1 || count == 0)
        return;
    if (group->link)
        backend->ops.start_sum(backend, group->link, values, count);
    else if (backend->device == RN_HOST)
        group->ranks.calls->start_sum(&group->ranks, values, count);
    else
        combine_on_host(group, values, count, RN_F32, RN_SUM);
}

void finish_sums(const groups *self)
{
    if (self->world.link)
        self->device->backend->ops.finish_sums(self->device->backend);
    else if (self->world.ranks.size > 1)
        self->world.ranks.calls->advance(true);
}

static void combine_totals(void *context, double *values, int64_t count, int32_t how)
{
    const group *group = context;

    if (group->link)
        BACKEND(group->all->device, combine, group->link, values, count, how);
    else
        combine_on_host(group, values, count, RN_F64, how);
}

rn_across across(const group *group)
{
    return group->ranks.size > 1 ? (rn_across){combine_totals, (void *)group} : (rn_across){0};
}

rn_status check_groups(const groups *self)
{
    rn_backend *backend = self->device->backend;

    if (backend->ops.check)
        TRY(backend->ops.check(backend));
    return self->staging_failed ? fail("the back end failed while values were being shared")
                                : RN_OK;
}
