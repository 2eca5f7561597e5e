/* Takes the place of dlopen and dlsym. A function that no file here defines is NVIDIA's own. */
#include "cudnn_stand_in.h"

#include <dlfcn.h>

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

void find_in_cudnn(const char *name, void *pointer_to_function)
{
    Dl_info about;
    void *known, *found = NULL;

    memcpy(&known, &real.cudnnCreate, sizeof known);
    if (dladdr(known, &about))
        found = __real_dlsym(__real_dlopen(about.dli_fname, RTLD_NOW), name);
    assert(found);
    memcpy(pointer_to_function, &found, sizeof found);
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
