/* The back end's state, and what its files share.
 *
 * The first call that fails is recorded. Every later one is skipped, and `wait` reports it. */
#ifndef CUDA_GPU_H
#define CUDA_GPU_H

#include "carving.h"
#include "kernels.h"
#include "libraries.h"
#include "options.h"

#define RN_KERNEL_LIST "rn_kernels"

enum { MIB = 1 << 20, SLOTS = 32 };

/* A stage on an upload's way: pinned memory, and device memory of the same size. */
typedef struct slot {
    void *pinned, *landing;
    cudaEvent_t landed, emptied;
} slot;

typedef struct gpu {
    gpu_settings settings; /* first, as the options are stored from the start of the state */

    char failure[512];
    libraries nvidia;
    cudaStream_t compute, copies, sums;
    cudaEvent_t handover;
    cublasHandle_t cublas;
    cudnnHandle_t cudnn;
    cudnnTensorDescriptor_t in, out;
    cudnnPoolingDescriptor_t pooling;
    slot slots[SLOTS];
    int next_slot;
    struct cached_plan *plans;
    struct peer_link *links;
    rn_segment *segments; /* of the last update, which `update` was prepared for */
    int64_t segment_count;
    updating update;
    void *update_memory;
} gpu;

/* Each makes a call, and is true if all is still well. */
#define CUDA(self, call, ...) (healthy(self) && note_cuda(self, #call, call(__VA_ARGS__)))
#define CUDNN(self, call, ...) \
    (healthy(self) && note_cudnn(self, #call, (self)->nvidia.call(__VA_ARGS__)))
#define CUBLAS(self, call, ...) \
    (healthy(self) && note_cublas(self, #call, (self)->nvidia.call(__VA_ARGS__)))
#define NCCL(self, call, ...) \
    (healthy(self) && note_nccl(self, #call, (self)->nvidia.call(__VA_ARGS__)))
#define LAUNCH(self, kernel, ...) (void)CUDA(self, launch_##kernel, (self)->compute, __VA_ARGS__)

/* For closing, when nobody is left to tell of a failure. */
#define RELEASE(call, handle) ((handle) ? (void)call(handle) : (void)0)

static inline bool healthy(const gpu *self)
{
    return !self->failure[0];
}

/* Enough strips of a sum over rows to fill a GPU. The count depends on the shape alone. */
static inline int64_t strips_for(int64_t rows, int64_t quads_per_row)
{
    const int64_t to_fill = divide_up(1 << 17, quads_per_row), of_some_length = rows / 16 + 1;

    return to_fill < of_some_length ? to_fill : of_some_length;
}

/* status.c */
bool note_failure(gpu *, const char *format, ...) RN_PRINTF(2); /* false */
bool note_cuda(gpu *, const char *call, cudaError_t);
bool note_cudnn(gpu *, const char *call, cudnnStatus_t);
bool note_cublas(gpu *, const char *call, cublasStatus_t);
bool note_nccl(gpu *, const char *call, ncclResult_t);
rn_status report(rn_backend *);

/* device.c */
rn_status choose_device(rn_backend *, char *description, size_t size);

/* memory.c and upload.c */
void install_memory(rn_backend_ops *);
void upload(rn_backend *, void *to, const void *from_host, size_t bytes);
void close_slots(gpu *);

/* links.c */
void install_links(rn_backend_ops *);
void check_links(gpu *);
void close_links(gpu *);

/* layout.c */
int fold_frames(rn_extent *in, rn_extent *out, const rn_window *);
bool describe_tensor(gpu *, cudnnTensorDescriptor_t, rn_extent, int rank);

/* update.c */
void close_update(rn_backend *);

#endif
