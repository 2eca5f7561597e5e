/* The groups of ranks that the engine talks to, and sums of back-end memory over them. */
#include "parallel.h"

static team team_of(graph *self, const rn_group *among, int colour)
{
    return (team){.graph = self, .group = rn_split(among, colour)};
}

/* Sums of gradients have groups of their own, so that their order among other calls is free. */
rn_status form_teams(graph *self)
{
    const rn_layout *layout = self->spec->layout;
    const int sheet = layout->side * layout->side;
    const int block = layout->grid == RN_GRID_2_5D ? layout->place % sheet : layout->place;

    self->world = team_of(self, &layout->world, 0);
    self->data = team_of(self, &layout->data, 0);
    self->replicas = team_of(self, &layout->data, 0);
    self->block_replicas = team_of(self, &layout->data, block);
    self->grid = team_of(self, &layout->data, layout->replica);
    self->rows = team_of(self, &self->grid.group, row_team_of(layout));
    self->grid_samples = host_memory(self, (size_t)layout->grid_size * sizeof(int64_t));
    if (layout->world.size > 1 && !(self->staging = host_memory(self, 3 * sizeof(float[STRIP]))))
        return RN_FAILED;
    return self->grid_samples ? RN_OK : RN_FAILED;
}

static void tell_peers(void *group, void *bytes, size_t count)
{
    rn_broadcast(group, bytes, count, 0);
}

rn_status link_teams(graph *self)
{
    team *summing[] = {&self->world, &self->replicas, &self->block_replicas};
    const size_t count = self->spec->layout->grid_size > 1 ? 3 : 2;

    for (size_t i = 0; i < count && self->backend->ops.link && self->spec->trains; i++) {
        rn_group *group = &summing[i]->group;
        const rn_peers peers = {group->rank, group->size, tell_peers, group};

        if (group->size > 1)
            TRY(BACKEND(self, link, &peers, &summing[i]->link));
    }
    return RN_OK;
}

static void combine_on_host(const team *team, void *values, int64_t count, int32_t dtype,
                            int32_t how)
{
    graph *self = team->graph;
    const int64_t size = rn_dtype_size(dtype);

    for (int64_t done = 0; done < count; done += STRIP) {
        const int64_t now = MIN(STRIP, count - done);
        char *strip = (char *)values + done * size;

        if (BACKEND(self, download, self->staging, strip, (size_t)(now * size)))
            self->staging_failed = true;
        rn_reduce(&team->group, self->staging, now, dtype, how);
        BACKEND(self, upload, strip, self->staging, (size_t)(now * size));
    }
}

void start_sum(const team *team, float *values, int64_t count)
{
    rn_backend *backend = team->graph->backend;

    if (team->group.size == 1 || count == 0)
        return;
    if (team->link)
        backend->ops.start_sum(backend, team->link, values, count);
    else if (backend->device == RN_HOST)
        team->group.calls->start_sum(&team->group, values, count);
    else
        combine_on_host(team, values, count, RN_F32, RN_SUM);
}

void finish_sums(const graph *self)
{
    if (self->world.link)
        self->backend->ops.finish_sums(self->backend);
    else if (self->world.group.size > 1)
        self->world.group.calls->advance(true);
}

static void combine_totals(void *team, double *values, int64_t count, int32_t how)
{
    combine_on_host(team, values, count, RN_F64, how);
}

rn_across across(const team *team)
{
    return team->group.size > 1 ? (rn_across){combine_totals, (void *)team} : (rn_across){0};
}

rn_status check_teams(graph *self)
{
    return self->staging_failed ? fail("the back end failed while values were being shared")
                                : RN_OK;
}
