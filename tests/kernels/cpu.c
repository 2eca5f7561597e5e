#include "cpu.h"

#include <ltdl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char reason[1024];

static void RN_PRINTF(1) keep_reason(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
}

static size_t plenty(void)
{
    return SIZE_MAX;
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* A page that holds the mapping's size, the pages for the bytes, and one that faults. */
static void *allocate_fenced(rn_backend *backend, size_t bytes)
{
    const size_t page = page_size(), usable = page + (bytes + page - 1) / page * page;
    char *mapping = mmap(NULL, usable + page, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    (void)backend;
    if (mapping == MAP_FAILED || mprotect(mapping + usable, page, PROT_NONE) != 0)
        return NULL;
    memcpy(mapping, &usable, sizeof usable);
    return mapping + usable - bytes;
}

static void release_fenced(rn_backend *backend, void *memory)
{
    char *mapping = (char *)memory - (uintptr_t)memory % page_size() - page_size();
    size_t usable;

    (void)backend;
    memcpy(&usable, mapping, sizeof usable);
    munmap(mapping, usable + page_size());
}

static const rn_backend_descriptor *load_cpu(void)
{
    static const rn_backend_descriptor *cpu;

    if (!cpu) {
        lt_dlhandle module = lt_dlinit() == 0 ? lt_dlopen(CPU_MODULE) : NULL;

        cpu = module ? lt_dlsym(module, "rn_plugin") : NULL;
    }
    return cpu;
}

const rn_backend_host test_host = {keep_reason, plenty};

bool open_cpu(rn_backend *backend, cpu_settings settings, int threads, bool fenced)
{
    const rn_backend_descriptor *cpu = load_cpu();

    *backend = (rn_backend){.host = &test_host, .state = &settings, .threads = threads};
    if (!cpu || cpu->state_size != sizeof settings) {
        keep_reason("cannot use %s", CPU_MODULE);
        return false;
    }
    const bool opened = cpu->open(backend) == RN_OK;

    backend->state = NULL;
    if (fenced) {
        backend->ops.allocate = allocate_fenced;
        backend->ops.release = release_fenced;
    }
    return opened;
}
