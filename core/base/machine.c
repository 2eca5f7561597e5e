#include "core/base/machine.h"

#include "core/base/files.h"
#include "core/base/text.h"

#include <dlfcn.h>
#include <link.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Number `position` after `label` in a kernel file; infinite if there is none, or it says "max". */
static double kernel_figure(const char *folder, const char *name, const char *label, int position)
{
    pool scratch = {0};
    const char *path = pool_format(&scratch, "%s/%s", folder, name);
    char *text, *end;
    double figure = INFINITY;

    if (path && read_text(&scratch, path, 1 << 16, &text) == RN_OK && (text = strstr(text, label)))
        for (text += strlen(label); position-- >= 0; text = end) {
            figure = strtod(text, &end);
            figure = end == text || figure < 0 ? INFINITY : figure;
        }
    pool_free(&scratch);
    return figure;
}

/* The least that `quota` allows in this process's control group and those above it. */
static double least_quota(double (*quota)(const char *folder))
{
    pool scratch = {0};
    char *groups, *own = NULL;
    double least = quota("/sys/fs/cgroup");

    if (read_text(&scratch, "/proc/self/cgroup", 1 << 16, &groups) == RN_OK)
        for (const char *line; (line = next_line(&groups));)
            if (after_prefix(line, "0::/"))
                own = pool_format(&scratch, "/sys/fs/cgroup%s", line + 3);
    for (; own && after_prefix(own, "/sys/fs/cgroup/"); *strrchr(own, '/') = '\0')
        least = fmin(least, quota(own));
    pool_free(&scratch);
    return least;
}

/* Here and below, fmin drops the NaN that comes of a version of control groups not in use. */
static double processors_in(const char *folder)
{
    return fmin(kernel_figure(folder, "cpu.max", "", 0) / kernel_figure(folder, "cpu.max", "", 1),
                kernel_figure(folder, "cpu/cpu.cfs_quota_us", "", 0) /
                    kernel_figure(folder, "cpu/cpu.cfs_period_us", "", 0));
}

static double memory_quota(const char *folder)
{
    return fmin(kernel_figure(folder, "memory.max", "", 0) -
                    kernel_figure(folder, "memory.stat", "anon ", 0),
                kernel_figure(folder, "memory/memory.limit_in_bytes", "", 0) -
                    kernel_figure(folder, "memory/memory.stat", "total_rss ", 0));
}

double processor_quota(void)
{
    return round(least_quota(processors_in));
}

int usable_processors(void)
{
    cpu_set_t allowed;
    const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);

    return (int)fmax(1, fmin((double)count, processor_quota()));
}

static double room_under(int resource, const char *used)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * kernel_figure("/proc/self", "status", used, 0);
}

double free_address_space(void)
{
    return fmin(room_under(RLIMIT_AS, "VmSize:"), room_under(RLIMIT_DATA, "VmData:"));
}

size_t free_host_memory(void)
{
    const double bytes = fmin(1024 * kernel_figure("/proc", "meminfo", "MemAvailable:", 0),
                              fmin(least_quota(memory_quota), free_address_space()));

    return (size_t)fmax(0, fmin(bytes, 0x1p62));
}

/* Looking beside the program or library first lets a build tree or a moved prefix work. */
rn_status find_home(pool *pool, const char **home)
{
    static const char *const places[] = {"uninstalled", "../lib/runner", PKGLIBDIR};
    char path[PATH_MAX];
    struct link_map *self = NULL;
    Dl_info unused;

    dladdr1(places, &unused, (void **)&self, RTLD_DL_LINKMAP);
    const bool in_library = self && self->l_name[0];
    const char *found = realpath(in_library ? self->l_name : "/proc/self/exe", path);
    const char *beside = found ? parent_of(pool, path) : "/";

    NEED(beside);
    for (size_t i = 0; i < COUNT(places); i++) {
        NEED(*home = absolute_path(pool, beside, places[i]));
        if (is_folder(*home))
            return RN_OK;
    }
    return fail("the bundled plugins and configs are missing from %s", PKGLIBDIR);
}
