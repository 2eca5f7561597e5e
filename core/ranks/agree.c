/* Telling all ranks what one or some of them know. */
#include "core/ranks/ranks.h"

rn_status agree(const ranks *self, rn_status status)
{
    const rn_group *world = &self->layout.world;
    int32_t from_the_end = status == RN_OK ? 0 : world->size - world->rank;
    struct {
        rn_status status;
        char reason[REASON_SIZE];
    } verdict = {0};

    rn_reduce(world, &from_the_end, 1, RN_I32, RN_MAX);
    if (!from_the_end || world->size == 1)
        return status;
    if (world->rank == world->size - from_the_end) {
        verdict.status = status;
        snprintf(verdict.reason, sizeof verdict.reason, "%s", reason());
    }
    /* Not a broadcast: a rank that failed early may have left an earlier one unreceived. */
    rn_reduce(world, &verdict, sizeof verdict, RN_U8, RN_MAX);
    explain("%s", verdict.reason);
    return verdict.status;
}

rn_status gather(const rn_group *group, pool *pool, const void *mine, size_t size, bytes *all)
{
    int64_t *sizes = NEW(pool, group->size, int64_t);
    size_t before = 0;

    NEED(sizes);
    rn_share(group, (int64_t)size, sizes);
    all->size = 0;
    for (int rank = 0; rank < group->size; rank++) {
        before += rank < group->rank ? (size_t)sizes[rank] : 0;
        all->size += (size_t)sizes[rank];
    }
    NEED(all->data = NEW(pool, all->size, char));
    if (size)
        memcpy(all->data + before, mine, size);
    rn_reduce(group, all->data, (int64_t)all->size, RN_U8, RN_MAX);
    return RN_OK;
}

rn_status share_text(const ranks *self, pool *pool, const char **text)
{
    bytes all;

    TRY(gather(&self->layout.world, pool, *text, leads(self) && *text ? strlen(*text) + 1 : 0,
               &all));
    *text = all.size ? all.data : NULL;
    return RN_OK;
}

int64_t stage_check(const ranks *self, uint64_t value)
{
    const rn_layout *layout = &self->layout;
    const int64_t hash =
        (int64_t)(rn_scramble(rn_scramble(value) + (uint64_t)layout->data.rank) >> 34);

    return layout->stage == layout->stages - 1 ? hash * (layout->stages - 1) : -hash;
}
