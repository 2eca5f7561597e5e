/* cuDNN's planning is the real one. It can plan for a GPU that it is told about instead of a
 * handle, so it checks every descriptor, and chooses and builds the engines that an H100 would get.
 */
#include "cudnn_stand_in.h"

static const char h100[] =
    "{\"deviceName\": \"H100\", \"deviceVer\": 900, \"driverVer\": 13000, \"cudaDeviceId\": 0,"
    " \"pciDeviceId\": 0, \"isTccDriver\": 0, \"oriented\": 0, \"supportCoopLaunch\": 1,"
    " \"multiProcessorCount\": 132, \"warpSize\": 32, \"maxCtasPerSM\": 32,"
    " \"maxThreadsPerBlock\": 1024, \"maxThreadsPerSM\": 2048, \"maxBlockSize\": [1024, 1024, 64],"
    " \"maxGridSize\": [2147483647, 65535, 65535], \"regsPerBlock\": 65536,"
    " \"maxRegistersPerSM\": 65536, \"maxSharedMemoryPerBlock\": 49152,"
    " \"maxSharedMemoryPerBlockOptin\": 232448, \"reservedSharedMemoryPerBlock\": 1024,"
    " \"totalGlobalMem\": 85029158912, \"l2CacheSize\": 52428800, \"smClockRateKHz\": 1980000,"
    " \"memClockRateKHz\": 2619000}";

static cudnnHandle_t newest;

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    cudnnBackendDescriptor_t *device = &(newest = *handle = zeroed(sizeof **handle))->device;
    cudnnStatus_t status =
        real.cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, device);

    if (status == CUDNN_STATUS_SUCCESS)
        status = real.cudnnBackendSetAttribute(*device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                               CUDNN_TYPE_CHAR, sizeof h100, h100);
    return status == CUDNN_STATUS_SUCCESS ? real.cudnnBackendFinalize(*device) : status;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
    cudnnBackendDescriptor_t device = handle->device;

    free(handle);
    return real.cudnnBackendDestroyDescriptor(device);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t *descriptor)
{
    noted *made = *descriptor = zeroed(sizeof *made);

    made->type = type;
    return real.cudnnBackendCreateDescriptor(type, &made->real);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
    cudnnBackendDescriptor_t its_real = ((noted *)descriptor)->real;

    free(descriptor);
    return real.cudnnBackendDestroyDescriptor(its_real);
}

const struct attribute *attribute_of(const noted *descriptor, cudnnBackendAttributeName_t name)
{
    const struct attribute *found = descriptor->attributes;

    for (; found->name != name; found++)
        assert(found->count);
    return found;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *values)
{
    const bool is_long = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ||
                         type == CUDNN_TYPE_BACKEND_DESCRIPTOR || type == CUDNN_TYPE_HANDLE;
    noted *self = descriptor;
    struct attribute *note = self->attributes;

    while (note->count)
        note++;
    *note = (struct attribute){.name = name, .count = count};
    memcpy(note->integers, values, (size_t)count * (is_long ? sizeof(int64_t) : sizeof(int)));
    if (type == CUDNN_TYPE_HANDLE)
        return note->pointers[0] == newest ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
        values = &((noted *)note->pointers[0])->real;
    return real.cudnnBackendSetAttribute(self->real, name, type, count, values);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    const noted *self = descriptor;
    const bool is_plan = self->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;

    if (is_plan || self->type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
        real.cudnnBackendSetAttribute(self->real,
                                      is_plan ? CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP
                                              : CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                                      CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &newest->device);
    return real.cudnnBackendFinalize(self->real);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t most,
                                       int64_t *count, void *values)
{
    const noted *self = descriptor;

    if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR || most == 0)
        return real.cudnnBackendGetAttribute(self->real, name, type, most, count, values);
    cudnnBackendDescriptor_t *reals = zeroed((size_t)most * sizeof *reals);

    for (int64_t i = 0; i < most; i++) {
        noted *result = ((cudnnBackendDescriptor_t *)values)[i];

        result->heuristics = self;
        reals[i] = result->real;
    }
    const cudnnStatus_t status =
        real.cudnnBackendGetAttribute(self->real, name, type, most, count, reals);

    free(reals);
    return status;
}
