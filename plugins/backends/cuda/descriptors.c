#include "descriptors.h"

descriptor blank_descriptor(gpu *self, cudnnBackendDescriptorType_t type)
{
    descriptor made = NULL;

    return CUDNN(self, cudnnBackendCreateDescriptor, type, &made) ? made : NULL;
}

void free_descriptor(gpu *self, descriptor old)
{
    if (old)
        note_cudnn(self, "cudnnBackendDestroyDescriptor",
                   self->nvidia.cudnnBackendDestroyDescriptor(old));
}

static descriptor filled(gpu *self, cudnnBackendDescriptorType_t type, const attribute *attributes)
{
    descriptor made = blank_descriptor(self, type);

    for (const attribute *a = attributes; a->values; a++)
        (void)CUDNN(self, cudnnBackendSetAttribute, made, a->name, a->type, a->count, a->values);
    return made;
}

descriptor new_descriptor(gpu *self, cudnnBackendDescriptorType_t type, const attribute *attributes)
{
    descriptor made = filled(self, type, attributes);

    if (CUDNN(self, cudnnBackendFinalize, made))
        return made;
    free_descriptor(self, made);
    return NULL;
}

descriptor try_descriptor(gpu *self, cudnnBackendDescriptorType_t type, const attribute *attributes)
{
    descriptor made = filled(self, type, attributes);

    if (healthy(self) && self->nvidia.cudnnBackendFinalize(made) == CUDNN_STATUS_SUCCESS)
        return made;
    free_descriptor(self, made);
    return NULL;
}

int64_t read_attribute(gpu *self, descriptor from, cudnnBackendAttributeName_t name,
                       cudnnBackendAttributeType_t type, int64_t most, void *values)
{
    int64_t count = 0;

    return CUDNN(self, cudnnBackendGetAttribute, from, name, type, most, &count, values) ? count
                                                                                         : 0;
}
