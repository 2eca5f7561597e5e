#include "libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef struct function {
    const char *name;
    size_t offset;
} function;

#define ENTRY(name) {#name, offsetof(libraries, name)},

/* The major version is that of the headers. A library stays loaded until the process ends. */
static rn_status load(rn_backend *backend, const char *name, int major, const function *functions,
                      libraries *table)
{
    char file[32];

    snprintf(file, sizeof file, "lib%s.so.%d", name, major);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return rn_fail(backend, "%s; install NVIDIA's %s, or add its folder to LD_LIBRARY_PATH",
                       dlerror(), file);
    for (const function *f = functions; f->name; f++) {
        const void *address = dlsym(library, f->name);

        if (!address)
            return rn_fail(backend, "%s is too old: it has no %s", file, f->name);
        memcpy((char *)table + f->offset, &address, sizeof address);
    }
    return RN_OK;
}

rn_status load_cudnn(rn_backend *backend, libraries *table)
{
    return load(backend, "cudnn", CUDNN_MAJOR, (function[]){CUDNN_FUNCTIONS(ENTRY){0}}, table);
}

rn_status load_cublas(rn_backend *backend, libraries *table)
{
    return load(backend, "cublasLt", CUBLAS_VER_MAJOR, (function[]){CUBLAS_FUNCTIONS(ENTRY){0}},
                table);
}

rn_status load_nccl(rn_backend *backend, libraries *table)
{
    return load(backend, "nccl", NCCL_MAJOR, (function[]){NCCL_FUNCTIONS(ENTRY){0}}, table);
}
