/* Turns each library's statuses into the back end's one failure. */
#include "gpu.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool note_failure(gpu *self, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (healthy(self))
        vsnprintf(self->failure, sizeof self->failure, format, arguments);
    va_end(arguments);
    return false;
}

static bool note_call(gpu *self, const char *call, const char *status, const char *detail)
{
    return note_failure(self, "%s failed: %s%s%s", call, status, *detail ? ": " : "", detail);
}

bool note_cuda(gpu *self, const char *call, cudaError_t status)
{
    const char *advice = status == cudaErrorMemoryAllocation
                             ? "the GPU or pinned memory is full; use a smaller train.batch or "
                               "backend.cuda.staging_mib, or end other programs on the GPU"
                             : "";

    return status == cudaSuccess || note_call(self, call, cudaGetErrorString(status), advice);
}

bool note_cudnn(gpu *self, const char *call, cudnnStatus_t status)
{
    char detail[256] = "";

    if (status == CUDNN_STATUS_SUCCESS)
        return true;
    self->nvidia.cudnnGetLastErrorString(detail, sizeof detail);
    return note_call(self, call, self->nvidia.cudnnGetErrorString(status), detail);
}

bool note_cublas(gpu *self, const char *call, cublasStatus_t status)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           note_call(self, call, self->nvidia.cublasLtGetStatusString(status), "");
}

bool note_nccl(gpu *self, const char *call, ncclResult_t status)
{
    return status == ncclSuccess || note_call(self, call, self->nvidia.ncclGetErrorString(status),
                                              self->nvidia.ncclGetLastError(NULL));
}

bool may_try_another(gpu *self)
{
    if (self->is_capturing)
        return false;
    cudaGetLastError();
    const cudaError_t status = cudaStreamQuery(self->compute);

    return healthy(self) &&
           (status == cudaErrorNotReady || note_cuda(self, "the GPU's work", status));
}

void remark(gpu *self, const char *detour)
{
    char *all = self->backend->detours;
    const size_t used = strlen(all);

    if (!strstr(all, detour))
        snprintf(all + used, sizeof self->backend->detours - used, "%s%s", used ? "; " : "",
                 detour);
}

rn_status report(rn_backend *backend)
{
    const gpu *self = rn_state(backend);

    return healthy(self) ? RN_OK : rn_fail(backend, "%s", self->failure);
}
