/* The cuda back end: its options, streams and handles. */
#include "calls.h"
#include "plans.h"
#include "products.h"

#include <stdio.h>

static const struct {
    const char *name;
    int32_t bits;
} precisions[] = {[FLOAT32] = {"float32", 0}, [TF32] = {"tf32", 11}, [BFLOAT16] = {"bfloat16", 8}};

/* The sums get the highest priority, so that they start while the backward pass fills the GPU. */
static bool open_streams(gpu *self)
{
    int usual, highest;

    return CUDA(self, cudaDeviceGetStreamPriorityRange, &usual, &highest) &&
           CUDA(self, cudaStreamCreateWithPriority, &self->compute, cudaStreamNonBlocking, usual) &&
           CUDA(self, cudaStreamCreateWithPriority, &self->copies, cudaStreamNonBlocking, usual) &&
           CUDA(self, cudaStreamCreateWithPriority, &self->sums, cudaStreamNonBlocking, highest) &&
           CUDA(self, cudaEventCreateWithFlags, &self->handover, cudaEventDisableTiming);
}

static bool open_handles(gpu *self)
{
    return open_products(self) && CUDNN(self, cudnnCreate, &self->cudnn) &&
           CUDNN(self, cudnnSetStream, self->cudnn, self->compute);
}

static void close_cuda(rn_backend *backend)
{
    gpu *self = rn_state(backend);

    close_links(self);
    cudaDeviceSynchronize();
    close_update(backend);
    close_recorder(self);
    close_plans(self);
    close_products(self);
    close_slots(self);
    RELEASE(self->nvidia.cudnnDestroy, self->cudnn);
    RELEASE(cudaEventDestroy, self->handover);
    RELEASE(cudaStreamDestroy, self->sums);
    RELEASE(cudaStreamDestroy, self->copies);
    RELEASE(cudaStreamDestroy, self->compute);
}

RN_LIST_BOUNDS(RN_KERNEL_LIST, rn_kernel, first_kernel, end_of_kernels);

static rn_status open_cuda(rn_backend *backend)
{
    gpu *self = rn_state(backend);
    char device[88];

    self->backend = backend;
    RN_TRY(choose_device(backend, device, sizeof device));
    RN_TRY(load_cublas(backend, &self->nvidia));
    RN_TRY(load_cudnn(backend, &self->nvidia));
    install_memory(&backend->ops);
    install_links(&backend->ops);
    backend->kernels = (rn_kernels){first_kernel, end_of_kernels - first_kernel};
    if (!open_streams(self) || !open_handles(self)) {
        close_cuda(backend);
        return report(backend);
    }
    const int cudnn = (int)self->nvidia.cudnnGetVersion();

    backend->device = RN_DEVICE;
    backend->precision = precisions[self->settings.precision].bits;
    backend->has_bfloat16_activations = self->settings.precision == BFLOAT16;
    backend->keeps_threads = true;
    backend->varies = !self->settings.deterministic;
    snprintf(backend->description, sizeof backend->description, "%s, cuDNN %d.%d, %s%s", device,
             cudnn / 10000, cudnn / 100 % 100, precisions[self->settings.precision].name,
             self->settings.deterministic ? ", deterministic" : "");
    return RN_OK;
}

RN_BACKEND(cuda, sizeof(gpu), .summary = "NVIDIA GPUs, through cuDNN, cuBLASLt and NCCL.",
           .options = gpu_options, .open = open_cuda, .close = close_cuda);
