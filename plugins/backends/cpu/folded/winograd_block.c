#include "winograd_block.h"

#include "../winograd_squares.h"

static int64_t point_stride(const rn_folded_conv *op, int64_t tiles)
{
    return tiles * round_up(op->in.c, CACHE_LINE) + CACHE_LINE;
}

/* The sums, the patches, and a pixel of padding. */
int64_t block_bytes(const rn_folded_conv *op, int64_t tiles)
{
    return POINTS * (tiles + 1) * (int64_t)sizeof(sums_row) +
           (POINTS * point_stride(op, tiles) + op->in.c) * (int64_t)sizeof(float);
}

static tiling patches_of(const rn_folded_conv *op)
{
    return (tiling){.tiles = tiles_over(op->out),
                    .extent = op->in,
                    .shift = {0, -op->window.pad[1], -op->window.pad[2]}};
}

tile_block transform_block(const folded_job *job, span tiles, char *scratch)
{
    const rn_folded_conv *op = job->op;
    const tiling patches = patches_of(op);
    tile_block b = {job, tiles, (sums_row *)scratch, .tile_stride = round_up(op->in.c, CACHE_LINE),
                    .point_stride = point_stride(op, length(tiles))};
    float *to = b.patches = (float *)sums_at(&b, POINTS), *addresses[POINTS];
    float *zeros = b.patches + POINTS * b.point_stride;
    cursor c = cursor_at(&patches, tiles.first);

    for (int64_t i = 0; i < op->in.c; i += LANES)
        store_some(zeros + i, splat(0), op->in.c - i);
    for (int64_t tile = tiles.first; tile < tiles.end; tile++, to += b.tile_stride) {
        locate(addresses, PATCH, op->x.f32, zeros, &patches, c);
        sandwich(b_transposed, spaced(PATCH, to, b.point_stride, true), scattered(PATCH, addresses),
                 false, op->in.c);
        advance(&c, &patches, tile);
    }
    return b;
}

/* Lists the places of a tile that lie inside the output, and gives each a row of `values`. Any
 * others get the last row, which is then spare. */
static int64_t list_places(rn_extent out, cursor c, int64_t *places, sums_row *values,
                           float **addresses)
{
    const int64_t top = c.at.h * TILE, left = c.w * TILE;
    const int64_t corner = line_at(out, c.at.n, c.at.t, top) * out.w + left;
    int64_t count = 0;

    for (int row = 0; row < TILE; row++)
        for (int column = 0; column < TILE; column++) {
            const bool is_inside = top + row < out.h && left + column < out.w;

            places[count] = (corner + row * out.w + column) * out.c;
            addresses[row * TILE + column] = (float *)values[is_inside ? count++ : TILE * TILE - 1];
        }
    return count;
}

void restore_block(const tile_block *b, span vectors)
{
    const rn_folded_conv *op = b->job->op;
    const tiling tiles = patches_of(op);
    const int64_t stride = (float *)sums_at(b, 1) - (float *)b->sums;
    cursor c = cursor_at(&tiles, b->tiles.first);

    for (int64_t tile = b->tiles.first; tile < b->tiles.end; tile++) {
        int64_t places[TILE * TILE];
        sums_row values[TILE * TILE];
        float *addresses[TILE * TILE];
        const some_sums restored = {values, places,
                                    list_places(op->out, c, places, values, addresses), vectors};

        fetch_for_finish(&b->job->ending, &restored);
        sandwich(a_transposed, scattered(TILE, addresses),
                 spaced(PATCH, (float *)b->sums[tile - b->tiles.first], stride, true), false,
                 length(vectors) * LANES);
        finish(&b->job->ending, &restored);
        advance(&c, &tiles, tile);
    }
}
