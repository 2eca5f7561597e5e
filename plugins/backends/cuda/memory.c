/* Device memory, and the calls that wait for the device. */
#include "gpu.h"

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

static void release(rn_backend *backend, void *memory)
{
    gpu *self = rn_state(backend);

    note_cuda(self, "cudaStreamSynchronize", cudaStreamSynchronize(self->compute));
    note_cuda(self, "cudaFree", cudaFree(memory));
}

static rn_status wait_for_device(rn_backend *backend)
{
    gpu *self = rn_state(backend);

    if (CUDA(self, cudaStreamSynchronize, self->compute))
        check_links(self);
    return report(backend);
}

static void transfer(gpu *self, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    if (bytes)
        (void)CUDA(self, cudaMemcpyAsync, to, from, bytes, kind, self->compute);
}

static rn_status download(rn_backend *backend, void *to_host, const void *from, size_t bytes)
{
    transfer(rn_state(backend), to_host, from, bytes, cudaMemcpyDeviceToHost);
    return wait_for_device(backend);
}

static void copy(rn_backend *backend, void *to, const void *from, size_t bytes)
{
    transfer(rn_state(backend), to, from, bytes, cudaMemcpyDeviceToDevice);
}

static void swap(rn_backend *backend, void *one, void *other, size_t bytes)
{
    gpu *self = rn_state(backend);
    const swapping op = {one, other, (int64_t)bytes};

    LAUNCH(self, swap_bytes, quads_in(op.bytes), &op);
}

static void zero(rn_backend *backend, void *memory, size_t bytes)
{
    gpu *self = rn_state(backend);

    if (bytes)
        (void)CUDA(self, cudaMemsetAsync, memory, 0, bytes, self->compute);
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
}
