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
    load_stub_of_driver();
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

size_t cudnnGetVersion(void)
{
    return (size_t)setting("CUDNN", (int64_t)real.cudnnGetVersion());
}

const struct attribute *find_attribute(const noted *descriptor, cudnnBackendAttributeName_t name)
{
    for (const struct attribute *found = descriptor->attributes; found->count; found++)
        if (found->name == name)
            return found;
    return NULL;
}

const struct attribute *attribute_of(const noted *descriptor, cudnnBackendAttributeName_t name)
{
    const struct attribute *found = find_attribute(descriptor, name);

    assert(found);
    return found;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *values)
{
    const bool is_long = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ||
                         type == CUDNN_TYPE_BACKEND_DESCRIPTOR || type == CUDNN_TYPE_HANDLE;
    const size_t size = is_long                      ? sizeof(int64_t)
                        : type == CUDNN_TYPE_BOOLEAN ? sizeof(bool)
                                                     : sizeof(int);
    noted *self = descriptor;
    struct attribute *note = self->attributes;
    cudnnBackendDescriptor_t reals[MOST_VALUES];

    assert(count <= MOST_VALUES);
    while (note->count)
        note++;
    *note = (struct attribute){.name = name, .type = type, .count = count};
    memcpy(note->integers, values, (size_t)count * size);
    if (type == CUDNN_TYPE_HANDLE)
        return note->pointers[0] == newest ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
    if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR)
        return real.cudnnBackendSetAttribute(self->real, name, type, count, values);
    for (int64_t i = 0; i < count; i++)
        reals[i] = ((noted *)note->pointers[i])->real;
    return real.cudnnBackendSetAttribute(self->real, name, type, count, reals);
}

static cudnnStatus_t finalize_for_h100(const noted *self, cudnnBackendAttributeName_t device)
{
    real.cudnnBackendSetAttribute(self->real, device, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                  &newest->device);
    return real.cudnnBackendFinalize(self->real);
}

static bool compiles_its_kernels(const noted *configuration)
{
    cudnnBackendBehaviorNote_t notes[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    cudnnBackendDescriptor_t engine;
    int64_t count = 0;

    real.cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
    real.cudnnBackendGetAttribute(configuration->real, CUDNN_ATTR_ENGINECFG_ENGINE,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine);
    real.cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                  CUDNN_BEHAVIOR_NOTE_TYPE_COUNT, &count, notes);
    real.cudnnBackendDestroyDescriptor(engine);
    while (count-- > 0)
        if (notes[count] == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)
            return true;
    return false;
}

/* An engine that compiles its kernels would take seconds, and then need a driver to load them. It
 * is enough that cuDNN has found it to support the graph. */
static cudnnStatus_t finalize_plan(noted *self)
{
    const noted *configuration = part_of(self, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);

    self->graph = configuration->graph;
    self->is_uncompiled = compiles_its_kernels(configuration);
    const cudnnStatus_t status =
        self->is_uncompiled ? CUDNN_STATUS_SUCCESS
                            : finalize_for_h100(self, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);

    if (status == CUDNN_STATUS_SUCCESS)
        self->plans = self->graph->plans++;
    return status;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    noted *self = descriptor;

    if (self->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
        return finalize_plan(self);
    if (self->type != CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
        return real.cudnnBackendFinalize(self->real);
    self->graph = part_of(self, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
    return finalize_for_h100(self, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t most,
                                       int64_t *count, void *values)
{
    const noted *self = descriptor;

    if (self->is_uncompiled)
        return real.cudnnBackendGetAttribute(
            part_of(self, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)->real,
            CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, type, most, count, values);
    if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR || most == 0)
        return real.cudnnBackendGetAttribute(self->real, name, type, most, count, values);
    cudnnBackendDescriptor_t *reals = zeroed((size_t)most * sizeof *reals);

    for (int64_t i = 0; i < most; i++) {
        noted *result = ((cudnnBackendDescriptor_t *)values)[i];

        result->graph = self->graph;
        reals[i] = result->real;
    }
    const cudnnStatus_t status =
        real.cudnnBackendGetAttribute(self->real, name, type, most, count, reals);

    free(reals);
    return status;
}
