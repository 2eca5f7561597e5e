/* Device memory, and the calls that wait for the device. */
#include "calls.h"

#include <string.h>

/* cuDNN and cuBLAS load their kernels, and NCCL takes its buffers, after the model is measured. */
enum { KEPT_FOR_LIBRARIES = 384 * MIB };

static size_t available(rn_backend *backend)
{
    gpu *self = rn_state(backend);
    const size_t kept = KEPT_FOR_LIBRARIES + (size_t)self->settings.staging_mib * MIB;
    size_t unused, total;

    /* Another failure must not pass for a lack of memory: the next wait reports it. */
    if (!CUDA(self, cudaMemGetInfo, &unused, &total))
        return SIZE_MAX;
    return unused > kept ? unused - kept : 0;
}

/* Running out is the caller's to report, and leaves the device usable. */
static void *allocate(rn_backend *backend, size_t bytes)
{
    void *memory = NULL;
    const cudaError_t status = cudaMalloc(&memory, bytes ? bytes : 1);

    if (status == cudaErrorMemoryAllocation)
        cudaGetLastError();
    else
        note_cuda(rn_state(backend), "cudaMalloc", status);
    return status == cudaSuccess ? memory : NULL;
}

/* cudaFree waits for every stream, and after a failure only an abort ends the sums. */
static void release(rn_backend *backend, void *memory)
{
    gpu *self = rn_state(backend);

    flush(self);
    if (await_stream(self, self->compute) && self->links)
        await_stream(self, self->sums);
    note_cuda(self, "cudaFree", cudaFree(memory));
}

static rn_status wait_for_device(rn_backend *backend)
{
    gpu *self = rn_state(backend);

    flush(self);
    await_stream(self, self->compute);
    return report(backend);
}

static rn_status check(rn_backend *backend)
{
    check_links(rn_state(backend));
    return report(backend);
}

/* A copy to pageable memory blocks, so it must not be what waits for a sum. */
static rn_status download(rn_backend *backend, void *to_host, const void *from, size_t bytes)
{
    gpu *self = rn_state(backend);

    flush(self);
    if (bytes && (!self->links || await_stream(self, self->compute)))
        (void)CUDA(self, cudaMemcpyAsync, to_host, from, bytes, cudaMemcpyDeviceToHost,
                   self->compute);
    return wait_for_device(backend);
}

typedef struct transfer {
    void *to;
    const void *from; /* NULL for zeros */
    size_t bytes;
} transfer;

static void move_bytes(gpu *self, const void *arguments, bool narrow)
{
    const transfer *op = arguments;

    (void)narrow;
    if (op->from)
        (void)CUDA(self, cudaMemcpyAsync, op->to, op->from, op->bytes, cudaMemcpyDeviceToDevice,
                   self->compute);
    else
        (void)CUDA(self, cudaMemsetAsync, op->to, 0, op->bytes, self->compute);
}

static void copy(rn_backend *backend, void *to, const void *from, size_t bytes)
{
    if (bytes)
        defer(rn_state(backend), move_bytes, &(transfer){to, from, bytes}, sizeof(transfer), false);
}

static void zero(rn_backend *backend, void *memory, size_t bytes)
{
    copy(backend, memory, NULL, bytes);
}

static void swap(rn_backend *backend, void *one, void *other, size_t bytes)
{
    gpu *self = rn_state(backend);
    const swapping op = {one, other, (int64_t)bytes};

    flush(self);
    LAUNCH(self, swap_bytes, octets_in(op.bytes), any_form(false), &op);
}

void convert(gpu *self, rn_conversion op)
{
    LAUNCH(self, convert, octets_in(op.count), any_form(false), &op);
}

static void convert_later(gpu *self, const void *op, bool narrow)
{
    (void)narrow;
    convert(self, *(const rn_conversion *)op);
}

/* A call is known by all its bytes, so the padding must not vary. */
static void defer_conversion(rn_backend *backend, const rn_conversion *op)
{
    rn_conversion padded;

    memcpy(memset(&padded, 0, sizeof padded), op, offsetof(rn_conversion, adds) + sizeof op->adds);
    defer(rn_state(backend), convert_later, &padded, sizeof padded, false);
}

void install_memory(rn_backend_ops *ops)
{
    ops->available = available;
    ops->allocate = allocate;
    ops->release = release;
    ops->upload = upload;
    ops->download = download;
    ops->copy = copy;
    ops->swap = swap;
    ops->zero = zero;
    ops->wait = wait_for_device;
    ops->check = check;
    ops->convert = defer_conversion;
}
