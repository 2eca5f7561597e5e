/* Takes the place of dlopen and dlsym. A function that no file here defines is NVIDIA's own. */
#include "stand_in.h"

#include <dlfcn.h>
#include <stdio.h>

libraries real;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names. */
void *__real_dlopen(const char *file, int mode);
void *__real_dlsym(void *library, const char *name);
void *__wrap_dlopen(const char *file, int mode);
void *__wrap_dlsym(void *library, const char *name);

#define MAY_BE_MISSING(name) \
    extern __typeof__(name) name __attribute__((weak, visibility("hidden")));
CUDNN_FUNCTIONS(MAY_BE_MISSING)
CUBLAS_FUNCTIONS(MAY_BE_MISSING)
NCCL_FUNCTIONS(MAY_BE_MISSING)

void *__wrap_dlopen(const char *file, int mode)
{
    const char *lacking = getenv("STAND_IN_LACKS");

    return __real_dlopen(lacking && strstr(file, lacking) ? "/nowhere/library.so" : file, mode);
}

/* cuDNN proposes its engines for attention only if a libcuda is loaded. The toolkit has one for
 * linking against, beside cuBLAS. */
void load_stub_of_driver(void)
{
    char path[4096];
    Dl_info about;
    void *known;

    memcpy(&known, &real.cublasLtCreate, sizeof known);
    if (!dladdr(known, &about))
        abort();
    snprintf(path, sizeof path, "%.*s/stubs/libcuda.so",
             (int)(strrchr(about.dli_fname, '/') - about.dli_fname), about.dli_fname);
    __real_dlopen(path, RTLD_NOW);
    /* cuDNN would load and unload the compiler again and again, and each time it leaks. */
    snprintf(path, sizeof path, "libnvrtc.so.%d", CUDART_VERSION / 1000);
    __real_dlopen(path, RTLD_NOW);
}

#define CHOOSE(function) \
    if (found && strcmp(name, #function) == 0) { \
        __typeof__(function) *ours = function; \
\
        memcpy(&real.function, &found, sizeof found); \
        if (ours) \
            memcpy(&found, &ours, sizeof found); \
    }

void *__wrap_dlsym(void *library, const char *name)
{
    void *found = __real_dlsym(library, name);

    CUDNN_FUNCTIONS(CHOOSE)
    CUBLAS_FUNCTIONS(CHOOSE)
    NCCL_FUNCTIONS(CHOOSE)
    return found;
}
/* NOLINTEND(bugprone-reserved-identifier) */
