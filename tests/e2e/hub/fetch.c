/* fetch MODULE MODEL NAMES...: asks a hub for files, and prints the folder. NAMES is optional if it
 * starts with '?'. The download is stopped once $STOP_AT bytes of a file have arrived. $KEEP is the
 * number of files that the review keeps, and it refuses the model if that is 0. */
#include <runner/private/hub.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILES = 8 };

static char *reason_buffer(void)
{
    static char reason[4096];

    return reason;
}

static void hear(void *context, int32_t level, const char *text)
{
    fprintf(context, "%s: %s\n", level == RN_WARNING ? "warning" : "note", text);
}

static bool progress(void *context, const char *file, int64_t done, int64_t total)
{
    const char *stop_at = getenv("STOP_AT");

    if (done == total)
        fprintf(context, "%s: all %" PRId64 " bytes\n", file, total);
    return !stop_at || done < strtoll(stop_at, NULL, 10);
}

static rn_status review(void *context, const char *folder, size_t *file_count)
{
    const char *keep = getenv("KEEP");

    if (keep)
        fprintf(context, "reviewing %s\n", folder);
    *file_count = keep ? strtoul(keep, NULL, 10) : *file_count;
    return *file_count ? RN_OK : RN_INVALID;
}

int main(int count, char **arguments)
{
    void *module = count > 3 && count <= 3 + MAX_FILES ? dlopen(arguments[1], RTLD_NOW) : NULL;
    rn_hub_file files[MAX_FILES];
    char folder[PATH_MAX];

    if (!module)
        return 99;
    for (int i = 3; i < count; i++)
        files[i - 3] = (rn_hub_file){arguments[i] + (*arguments[i] == '?'), *arguments[i] == '?'};
    const rn_hub_descriptor *hub = dlsym(module, "rn_plugin");
    const rn_hub_request request = {
        arguments[2], files, (size_t)count - 3, reason_buffer, hear, progress, review, stderr};
    const rn_status status = hub->fetch(&request, folder);

    fprintf(status == RN_OK ? stdout : stderr, "%s\n", status == RN_OK ? folder : reason_buffer());
    return status;
}
