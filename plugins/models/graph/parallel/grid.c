/* Which tile of each matrix a place on the grid holds, and moving from one spread to another.
 *
 * A place is (k, i, j), the last varying fastest; in 2D, k is 0.
 *
 *             weights kept (outputs x inputs)   rows worked on   outputs   inputs at a turn
 *   2D, 2.5D  j x i, once for each k            (k, i)           j         each in turn: SUMMA
 *   3D        (i, j) x k                        j                i         k
 *
 * Parts differ by one where a size does not divide, and may be empty. */
#include "grid.h"

typedef struct place {
    int k, i, j;
} place;

static place place_of(const rn_layout *layout, int rank)
{
    const int side = layout->side;

    return (place){rank / side / side, rank / side % side, rank % side};
}

int turns_of(const rn_layout *layout)
{
    return layout->grid == RN_GRID_3D ? 1 : layout->side;
}

int row_group_of(const rn_layout *layout)
{
    const place at = place_of(layout, layout->place);

    return at.k * layout->side + (layout->grid == RN_GRID_3D ? at.j : at.i);
}

static rn_span part(rn_span whole, int index, int parts)
{
    const rn_span cut = rn_part_of(whole.count, 1, index, parts);

    return (rn_span){whole.first + cut.first, cut.count};
}

static rn_span rows_of(const product *product, int first_rank, int end_rank)
{
    rn_span rows = {0};

    for (int rank = 0; rank < end_rank; rank++) {
        const int64_t count = micro_batch_of(product->pass, rank).count * product->rows_per_sample;

        *(rank < first_rank ? &rows.first : &rows.count) += count;
    }
    return rows;
}

static tile tile_of(const product *product, holding holding, int rank)
{
    const rn_layout *layout = layout_of(product->pass);
    const int side = layout->side, size = layout->grid_size;
    const bool cube = layout->grid == RN_GRID_3D;
    const place at = place_of(layout, rank);
    const rn_span inputs = {0, product->inputs}, outputs = {0, product->outputs};
    const rn_span its_outputs = part(outputs, cube ? at.i : at.j, side);
    const rn_span its_inputs = part(inputs, cube ? at.k : product->turn, side);

    if (holding == OWN_INPUTS || holding == OWN_OUTPUTS)
        return (tile){rows_of(product, rank, rank + 1), holding == OWN_INPUTS ? inputs : outputs};
    if (holding == OWN_WEIGHTS || holding == WEIGHT_PANEL) {
        /* Each sheet of a 2.5D grid has all the weights, and asks no other for them. */
        if (!cube && at.k != place_of(layout, layout->place).k)
            return (tile){0};
        if (holding == WEIGHT_PANEL)
            return (tile){its_outputs, its_inputs};
        return cube ? (tile){part(its_outputs, at.j, side), its_inputs}
                    : (tile){its_outputs, part(inputs, at.i, side)};
    }
    const rn_span rows = rows_of(product, 0, size);
    const rn_span its_rows = cube ? part(rows, at.j, side) : part(rows, rank / side, size / side);

    if (holding == INPUT_PANEL)
        return (tile){its_rows, its_inputs};
    return (tile){holding == LOGIT_TILE && cube ? part(its_rows, at.k, side) : its_rows,
                  its_outputs};
}

tile own_tile(const product *product, holding holding)
{
    return tile_of(product, holding, layout_of(product->pass)->place);
}

static rn_span common_span(rn_span a, rn_span b)
{
    const int64_t first = MAX(a.first, b.first), end = MIN(a.first + a.count, b.first + b.count);

    return (rn_span){first, MAX(0, end - first)};
}

/* The part of a tile in back-end memory that another rank's tile shares with it. */
typedef struct overlap {
    float *data;
    tile held, shared;
} overlap;

static overlap overlap_of(const float *data, tile held, tile other)
{
    const tile shared = {common_span(held.rows, other.rows),
                         common_span(held.columns, other.columns)};

    return (overlap){(float *)data, held, shared};
}

static int64_t strip_length(const overlap *overlap, int64_t first)
{
    return MAX(0, MIN(STRIP, area_of(overlap->shared) - first));
}

/* Copies the strip that starts at the overlap's element `first`, from or to the back end. */
static rn_status copy_strip(rn_backend *backend, const overlap *overlap, int64_t first, float *host,
                            bool to_host)
{
    const tile held = overlap->held, shared = overlap->shared;
    const int64_t width = shared.columns.count, end = first + strip_length(overlap, first);

    for (int64_t at = first, run; at < end; at += run, host += run) {
        const int64_t row = shared.rows.first - held.rows.first + at / width;
        const int64_t column = shared.columns.first - held.columns.first + at % width;
        float *there = overlap->data + row * held.columns.count + column;

        run = width == held.columns.count ? end - at : MIN(end - at, width - at % width);
        if (to_host)
            TRY(backend->ops.download(backend, host, there, (size_t)run * sizeof(float)));
        else
            backend->ops.upload(backend, there, host, (size_t)run * sizeof(float));
    }
    return RN_OK;
}

static rn_status trade_overlaps(const groups *self, const overlap *out, int to, const overlap *in,
                                int from, bool add)
{
    const bool is_local = to == self->grid.ranks.rank;
    float *sent = self->staging, *before = sent + STRIP;
    float *arrived = is_local ? sent : before + STRIP;

    for (int64_t first = 0; strip_length(out, first) || strip_length(in, first); first += STRIP) {
        const size_t leaving = (size_t)strip_length(out, first);
        const size_t coming = (size_t)strip_length(in, first);

        TRY(copy_strip(self->device->backend, out, first, sent, true));
        if (!is_local)
            rn_trade(&self->grid.ranks, (rn_parcel){sent, leaving * sizeof(float), to},
                     (rn_parcel){arrived, coming * sizeof(float), from});
        if (add)
            TRY(copy_strip(self->device->backend, in, first, before, true));
        for (size_t i = 0; add && i < coming; i++)
            arrived[i] += before[i];
        TRY(copy_strip(self->device->backend, in, first, arrived, false));
    }
    return RN_OK;
}

/* In each round every rank sends to one and hears from one, so the order of sums is fixed. */
rn_status move(const product *product, holding from, const float *source, holding to, float *target,
               bool add)
{
    const int rank = product->pass->groups->grid.ranks.rank,
              size = product->pass->groups->grid.ranks.size;

    for (int round = 0; round < size; round++) {
        const int ahead = (rank + round) % size, behind = (rank + size - round) % size;
        const overlap out =
            overlap_of(source, own_tile(product, from), tile_of(product, to, ahead));
        const overlap in =
            overlap_of(target, own_tile(product, to), tile_of(product, from, behind));

        TRY(trade_overlaps(product->pass->groups, &out, ahead, &in, behind, add));
    }
    return RN_OK;
}
