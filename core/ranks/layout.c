/* Gives each rank its replica, its stage and its place on a grid. */
#include "core/ranks/ranks.h"

#include <inttypes.h>

enum { SIZES_LISTED = 4, MICRO_BATCHES_A_STAGE = 4 };

static int64_t ranks_in_grid(int32_t grid, int64_t side, int64_t depth)
{
    return grid == RN_NO_GRID ? 1 : side * side * (grid == RN_GRID_3D ? side : depth);
}

/* 0 if there is no such grid. */
static int side_of(int32_t grid, int64_t size, int64_t depth)
{
    for (int side = 1; side <= size; side++)
        if (ranks_in_grid(grid, side, depth) == size)
            return side;
    return 0;
}

static rn_status refuse_grid(const parallel_settings *given, int64_t depth, int world)
{
    const bool is_given = given->tensor_size > 0;
    int length;
    const char *name = word_at(GRID_NAMES, given->tensor, &length);

    if (is_given)
        explain("parallel.tensor_size = %" PRId64 " does not fit", given->tensor_size);
    else
        explain("%d rank%s not fit", world, world == 1 ? " does" : "s do");
    explain_further(" a %.*s grid", length, name);
    if (given->tensor == RN_GRID_2_5D)
        explain_further(" of depth %" PRId64, depth);
    if (!is_given && given->pipeline > 1)
        explain_further(" in each of %" PRId64 " stages", given->pipeline);
    explain_further("; the sizes that would are");
    for (int side = 1; side <= SIZES_LISTED; side++)
        explain_further(" %" PRId64 ",", ranks_in_grid(given->tensor, side, depth) *
                                             (is_given ? 1 : given->pipeline));
    explain_further(" and so on%s",
                    is_given ? "" : ", or with parallel.tensor_size their multiples");
    return RN_INVALID;
}

static rn_status choose_grid(rn_layout *layout, const parallel_settings *given)
{
    const int world = layout->world.size;
    const int64_t size = given->tensor == RN_NO_GRID ? 1
                         : given->tensor_size        ? given->tensor_size
                                                     : world / given->pipeline;
    const bool is_deep = given->tensor == RN_GRID_2_5D && !side_of(given->tensor, size, 1);
    const int64_t depth = given->depth ? given->depth : is_deep ? 2 : 1;
    const int64_t model = size * given->pipeline;

    layout->grid = given->tensor;
    layout->grid_size = (int)size;
    layout->side = side_of(given->tensor, size, depth);
    if (!layout->side || (given->tensor != RN_NO_GRID && !given->tensor_size && model != world))
        return refuse_grid(given, depth, world);
    if (world % model != 0)
        return refuse("[parallel] spreads the model over %" PRId64 " ranks, and there %s %d; the "
                      "sizes that would fit are %" PRId64 ", %" PRId64 ", %" PRId64 ", and so on",
                      model, world == 1 ? "is" : "are", world, model, 2 * model, 3 * model);
    return RN_OK;
}

rn_status ranks_arrange(ranks *self, config *config)
{
    const parallel_settings *given = &config->parallel;
    rn_layout *layout = &self->layout;
    const int rank = layout->world.rank, stages = (int)given->pipeline;

    TRY(choose_grid(layout, given));
    layout->stages = stages;
    layout->cuts = given->cuts;
    layout->micro_batches = given->micro_batches ? (int)given->micro_batches
                            : stages > 1         ? MICRO_BATCHES_A_STAGE * stages
                                                 : 1;
    layout->place = rank % layout->grid_size;
    layout->stage = rank / layout->grid_size % stages;
    layout->replica = rank / layout->grid_size / stages;
    layout->data = rn_split(&layout->world, layout->stage);
    layout->sync_norm = given->sync_batchnorm && layout->data.size > 1;
    self->leader = (stages - 1) * layout->grid_size;
    return RN_OK;
}
