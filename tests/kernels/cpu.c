#include "cpu.h"

#include <ltdl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Positions among the choices of `isa`, which is all that the plugin's state holds. */
enum { AVX512 = 1, BASELINE = 3 };

static char reason[1024];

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
    cr_assert(mapping != MAP_FAILED && mprotect(mapping + usable, page, PROT_NONE) == 0);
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

void assert_cpu_conforms(const char *name, scenario *script, int64_t cases)
{
    static const rn_backend_host host = {keep_reason, plenty};
    static const int thread_counts[] = {1, 2, 5};
    const rn_backend_descriptor *cpu = load_cpu();
    rn_backend backends[9];
    candidates all = {backends, 0, true};

    cr_assert(cpu && cpu->state_size == sizeof(int32_t), "cannot use %s", CPU_MODULE);
    for (int32_t isa = AVX512; cpu && isa <= BASELINE; isa++)
        for (int i = 0; i < 3; i++) {
            rn_backend *backend = &backends[all.count];

            *backend = (rn_backend){.host = &host, .state = &isa, .threads = thread_counts[i]};
            if (cpu->open(backend) != RN_OK) {
                cr_assert_neq(isa, BASELINE, "%s", reason);
                continue;
            }
            backend->ops.allocate = allocate_fenced;
            backend->ops.release = release_fenced;
            all.count++;
        }
    cr_assert_eq(compare_backends(all, script, cases), RN_OK, "%s: %s", name, reason);
}
