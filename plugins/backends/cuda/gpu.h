/* The back end's state, and what its files share.
 *
 * The first call that fails is recorded. Every later one is skipped, and `check` or `wait` reports
 * it. */
#ifndef CUDA_GPU_H
#define CUDA_GPU_H

#include "carving.h"
#include "kernels.h"
#include "libraries.h"
#include "options.h"

enum { MIB = 1 << 20, SLOTS = 32 };

/* A stage on an upload's way: pinned memory, and device memory of the same size. */
typedef struct slot {
    void *pinned, *landing;
    cudaEvent_t landed, emptied;
} slot;

typedef struct gpu {
    gpu_settings settings; /* first, as the options are stored from the start of the state */

    rn_backend *backend;
    char failure[512];
    libraries nvidia;
    cudaStream_t compute, copies, sums;
    cudaEvent_t handover;
    cublasLtHandle_t cublas;
    void *product_workspace;
    struct method *methods;
    cudnnHandle_t cudnn;
    struct plan *plans;
    struct recorder *recorder;
    bool is_capturing;
    slot slots[SLOTS];
    int next_slot;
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

static inline form any_form(bool narrow)
{
    return (form){narrow, false};
}

static inline form form_of(bool narrow, int64_t columns, const void *const *arrays, size_t count)
{
    uintptr_t addresses = 0;

    for (size_t i = 0; i < count; i++)
        addresses |= (uintptr_t)arrays[i];
    return (form){narrow, columns % OCTET == 0 && addresses % ACCESS == 0};
}

/* The form of a launch on these arrays, whose rows have so many columns. */
#define FORM(narrow, columns, ...) \
    form_of(narrow, columns, (const void *[]){__VA_ARGS__}, \
            sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))

static inline int64_t octets_of(rn_extent activation)
{
    return rn_positions(activation) * octets_in(activation.c);
}

static inline int32_t dtype_of(bool narrow)
{
    return narrow ? RN_BF16 : RN_F32;
}

/* The address of value `i`. */
static inline void *moved_by(const void *array, int64_t i, bool narrow)
{
    return (char *)array + i * value_size(narrow);
}

/* A sweep's threads for each row: enough to leave each a few octets. */
static inline int team_for(int64_t columns)
{
    int team = 2;

    while (team < WARP && 3 * team < octets_in(columns))
        team *= 2;
    return team;
}

/* status.c */
bool note_failure(gpu *, const char *format, ...) RN_PRINTF(2); /* false */
bool note_cuda(gpu *, const char *call, cudaError_t);
bool note_cudnn(gpu *, const char *call, cudnnStatus_t);
bool note_cublas(gpu *, const char *call, cublasStatus_t);
bool note_nccl(gpu *, const char *call, ncclResult_t);
/* After a library has refused a call: whether the device is unharmed, so that another may be tried.
 */
bool may_try_another(gpu *);
void remark(gpu *, const char *detour);
rn_status report(rn_backend *);

/* device.c */
rn_status choose_device(rn_backend *, char *description, size_t size);

/* memory.c and upload.c */
void install_memory(rn_backend_ops *);
void convert(gpu *, rn_conversion);
void upload(rn_backend *, void *to, const void *from_host, size_t bytes);
void close_slots(gpu *);

/* waiting.c. Nothing else may block the host, since a sum between GPUs may never end. */
bool await_event(gpu *, cudaEvent_t);
bool await_stream(gpu *, cudaStream_t);

/* links.c */
void install_links(rn_backend_ops *);
bool check_links(gpu *);
void abort_links(gpu *);
void close_links(gpu *);

/* elementwise.c */
void activate(gpu *, activating, bool narrow);

/* update.c */
void close_update(rn_backend *);

#endif
