/* One checkpoint from tensors that are spread over the ranks. The leader writes it, and asks the
 * others for a few rows at a time, so that it never holds more of a sharded weight than its own. */
#include "store.h"

#include <stdlib.h>

/* A tensor, or a block of one, that a rank offers. Its pointers are that rank's. */
typedef struct piece {
    named_view tensor;
    int rank;
    int64_t index; /* in that rank's list */
} piece;

typedef struct holders {
    rn_store *store;
    const piece *first, *end;
} holders;

typedef struct request {
    int64_t index; /* -1 once the file is done */
    rn_span rows;
} request;

static const rn_group *world_of(const rn_store *self)
{
    return &self->run.layout->world;
}

static void send_to(const rn_store *self, int rank, void *data, size_t size)
{
    rn_trade(world_of(self), (rn_parcel){data, size, rank}, (rn_parcel){0});
}

static void receive_from(const rn_store *self, int rank, void *data, size_t size)
{
    rn_trade(world_of(self), (rn_parcel){0}, (rn_parcel){data, size, rank});
}

static rn_status serve_leader(rn_store *self, named_views own)
{
    for (;;) {
        pool scratch = {0};
        rn_tensor rows;
        request request;

        receive_from(self, self->run.leader, &request, sizeof request);
        if (request.index < 0)
            return RN_OK;
        const rn_tensor wanted =
            rn_slice(&own.items[request.index].view, request.rows.first, request.rows.count);
        const rn_status status = fetch_tensor(self->run.model->backend, &scratch, &wanted, &rows);

        if (status == RN_OK)
            send_to(self, self->run.leader, rows.data, tensor_bytes(&rows));
        pool_free(&scratch);
        TRY(status);
    }
}

static rn_status fetch_piece(rn_store *self, pool *scratch, const piece *piece, int64_t first,
                             const rn_tensor *rows)
{
    const rn_tensor *held = &piece->tensor.view;
    const rn_placement *at = &piece->tensor.placement;
    const int64_t start = MAX(first, at->first[0]);
    const int64_t end = MIN(first + row_count(rows), at->first[0] + row_count(held));
    request request = {piece->index, {start - at->first[0], end - start}};

    if (start >= end)
        return RN_OK;
    rn_tensor to = rn_slice(rows, start - first, end - start), from;

    if (at->whole[0])
        to = columns_of(&to, at->first[1], held->shape[1]);
    if (piece->rank == self->run.leader)
        from = rn_slice(held, request.rows.first, request.rows.count);
    else {
        from = rn_array(NEW(scratch, tensor_bytes(&to), char), to.dtype, to.rank, to.shape);
        NEED(from.data);
        send_to(self, piece->rank, &request, sizeof request);
        receive_from(self, piece->rank, from.data, tensor_bytes(&from));
    }
    return copy_tensor(self->run.model->backend, &to, &from);
}

static rn_status fetch_rows(const void *context, pool *scratch, int64_t first,
                            const rn_tensor *rows)
{
    const holders *holders = context;

    for (const piece *piece = holders->first; piece < holders->end; piece++)
        TRY(fetch_piece(holders->store, scratch, piece, first, rows));
    return RN_OK;
}

static int by_name_and_rank(const void *a, const void *b)
{
    const piece *one = a, *other = b;
    const int by_name = strcmp(one->tensor.name, other->tensor.name);

    return by_name ? by_name : one->rank - other->rank;
}

static rn_status gather_pieces(rn_store *self, pool *pool, named_views own, piece **first,
                               piece **end)
{
    VECTOR(piece) offered = {0};
    VECTOR(char) names = {0};
    bytes pieces, all_names;

    EACH(tensor, own)
        if (!tensor->placement.is_copy) {
            APPEND(pool, offered, (piece){*tensor, self->run.info->rank, tensor - own.items});
            for (size_t i = 0, length = strlen(tensor->name); i <= length; i++)
                APPEND(pool, names, tensor->name[i]);
        }
    TRY(self->host->gather(world_of(self), pool, offered.items, offered.count * sizeof(piece),
                           &pieces));
    TRY(self->host->gather(world_of(self), pool, names.items, names.count, &all_names));
    *first = (void *)pieces.data;
    *end = (void *)(pieces.data + pieces.size);
    for (piece *piece = *first; piece < *end; piece++) {
        piece->tensor.name = all_names.data;
        all_names.data += strlen(all_names.data) + 1;
    }
    qsort(*first, (size_t)(*end - *first), sizeof(piece), by_name_and_rank);
    return RN_OK;
}

/* A hook's own state comes from every stage, and that of the last, the leader's, counts. */
static rn_status join_pieces(rn_store *self, pool *pool, const piece *piece,
                             const struct piece *end, named_views *whole)
{
    while (piece < end) {
        holders *holders = NEW(pool, 1, struct holders);

        NEED(holders);
        *holders = (struct holders){self, piece, piece};
        while (holders->end < end && same(holders->end->tensor.name, piece->tensor.name))
            holders->end++;
        if (!piece->tensor.placement.whole[0])
            holders->first = holders->end - 1;
        named_view tensor = holders->first->tensor;

        tensor.view = rn_whole_of(&tensor.view, &tensor.placement);
        tensor.fetch = fetch_rows;
        tensor.context = holders;
        APPEND(pool, *whole, tensor);
        piece = holders->end;
    }
    return RN_OK;
}

rn_status write_together(rn_store *self, pool *pool, const char *path, named_views own,
                         json_t *metadata)
{
    named_views whole = {0};
    piece *first, *end;

    if (!is_model_spread(self))
        return self->run.info->leads
                   ? safetensors_write(path, self->run.model->backend, own, metadata)
                   : RN_OK;
    TRY(gather_pieces(self, pool, own, &first, &end));
    if (!self->run.info->leads)
        return serve_leader(self, own);
    TRY(join_pieces(self, pool, first, end, &whole));
    const rn_status status = safetensors_write(path, self->run.model->backend, whole, metadata);

    for (int rank = 0; rank < self->run.info->world_size; rank++)
        if (rank != self->run.leader)
            send_to(self, rank, &(request){.index = -1}, sizeof(request));
    return status;
}
