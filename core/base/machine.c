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

typedef double quota_reader(const char *folder);

/* The least that `quota` allows from `group` upwards, if this line of mountinfo shows it. */
static double least_in_mount(char *mount, const char *controller, const char *group,
                             quota_reader *quota)
{
    char *fields[5], *rest = mount, folder[PATH_MAX];
    const char *type = strstr(mount, *controller ? " - cgroup " : " - cgroup2 ");
    double least = INFINITY;

    if (!type || (*controller && position_in(strrchr(type, ' ') + 1, controller) < 0))
        return INFINITY;
    for (size_t i = 0; i < COUNT(fields); i++)
        if (!(fields[i] = strsep(&rest, " ")))
            return INFINITY;
    /* A container may be shown only its own part of the hierarchy. */
    const char *root = fields[3], *place = fields[4];
    const char *below = same(root, "/") ? group : after_prefix(group, root);

    snprintf(folder, sizeof folder, "%s%s/", place, below && *below == '/' ? below : "");
    for (char *end; (end = strrchr(folder, '/')) && end >= folder + strlen(place);) {
        *end = '\0';
        least = fmin(least, quota(folder));
    }
    return least;
}

/* From a line of /proc/self/cgroup, this process's group under `controller`; or NULL. */
static const char *group_under(char *line, const char *controller)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");

    if (!line)
        return NULL;
    return same(controllers, controller) || position_in(controllers, controller) >= 0 ? line : NULL;
}

/* The least that `quota` allows in this process's control group and those above it. Version 1 has
 * a hierarchy for each controller, and version 2 a single one, whose controller is "". */
static double least_quota(const char *controller, quota_reader *quota)
{
    pool scratch = {0};
    const char *group = NULL;
    char *lines, *line;
    double least = INFINITY;

    if (read_text(&scratch, "/proc/self/cgroup", 1 << 16, &lines) == RN_OK)
        while (!group && (line = next_line(&lines)))
            group = group_under(line, controller);
    if (group && read_text(&scratch, "/proc/self/mountinfo", 1 << 26, &lines) == RN_OK)
        while ((line = next_line(&lines)))
            least = fmin(least, least_in_mount(line, controller, group, quota));
    pool_free(&scratch);
    return least;
}

/* fmin drops the NaN that comes of a version of control groups not in use. */
static double processors_in(const char *folder)
{
    return fmin(kernel_figure(folder, "cpu.max", "", 0) / kernel_figure(folder, "cpu.max", "", 1),
                kernel_figure(folder, "cpu.cfs_quota_us", "", 0) /
                    kernel_figure(folder, "cpu.cfs_period_us", "", 0));
}

/* Some sandboxes give a limit and no statistics. */
static double memory_under(const char *folder, const char *limit, const char *usage)
{
    const double used = kernel_figure(folder, "memory.stat", usage, 0);

    return kernel_figure(folder, limit, "", 0) - (isinf(used) ? 0 : used);
}

static double memory_in(const char *folder)
{
    return fmin(memory_under(folder, "memory.max", "anon "),
                memory_under(folder, "memory.limit_in_bytes", "total_rss "));
}

static double memory_quota(void)
{
    return fmin(least_quota("", memory_in), least_quota("memory", memory_in));
}

double processor_quota(void)
{
    return round(fmin(least_quota("", processors_in), least_quota("cpu", processors_in)));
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
                              fmin(memory_quota(), free_address_space()));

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
