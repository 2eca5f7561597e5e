/* Opens a shared object without letting a bad file take the process down, where a look can tell. */
#include "core/modules/module.h"

#include "core/base/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <ltdl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* dlopen maps what the headers promise, and touching a page that the file lacks is fatal. */
static rn_status check_elf(int file, uint64_t size)
{
    ElfW(Ehdr) header = {0};
    ElfW(Phdr) segment;

    if (pread(file, &header, sizeof header, 0) < SELFMAG ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return refuse("not an ELF shared object");
    if (size < sizeof header)
        return refuse("the file is truncated");
    if (header.e_phentsize != sizeof segment)
        return refuse("built for another kind of processor");
    for (size_t i = 0; i < header.e_phnum; i++) {
        const off_t at = (off_t)(header.e_phoff + i * sizeof segment);

        if (pread(file, &segment, sizeof segment, at) != sizeof segment ||
            (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size))
            return refuse("the file is truncated");
    }
    return RN_OK;
}

static rn_status check_file(const char *path, const char *folder)
{
    struct stat status, of_folder;

    if (stat(path, &status) != 0 || stat(folder, &of_folder) != 0)
        return refuse("%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return refuse("not a regular file");
    if (status.st_mode & S_IWOTH)
        return refuse("it is world-writable, so anyone could run code as you; use chmod o-w");
    if ((of_folder.st_mode & S_IWOTH) && !(of_folder.st_mode & S_ISVTX))
        return refuse("its folder is world-writable, so anyone could replace it; use chmod o-w");
    const int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return refuse("%s", strerror(errno));
    const rn_status checked = check_elf(file, (uint64_t)status.st_size);

    close(file);
    return checked;
}

static rn_status find_descriptor(const char *path, const void **descriptor)
{
    static bool started;
    /* libltdl binds lazily and calls every failure "file not found", so dlopen goes first. */
    void *probe = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    struct link_map *opened = NULL, *owner = NULL;
    Dl_info unused;

    if (!probe) {
        const char *why = dlerror(), *past_path = after_prefix(why, path);

        return refuse("%s", past_path ? past_path + strspn(past_path, ": ") : why);
    }
    started = started || lt_dlinit() == 0;
    lt_dlhandle handle = started ? lt_dlopen(path) : NULL;

    if (!handle)
        return refuse("%s", lt_dlerror());
    /* The search also covers the libraries that it links, which may be plugins themselves. */
    *descriptor = lt_dlsym(handle, "rn_plugin");
    dlinfo(probe, RTLD_DI_LINKMAP, &opened);
    if (!*descriptor || !dladdr1(*descriptor, &unused, (void **)&owner, RTLD_DL_LINKMAP) ||
        owner != opened)
        return refuse("it exports no descriptor (the symbol rn_plugin, which RN_HOOK defines)");
    return RN_OK;
}

rn_status module_load(pool *pool, const char *path, module *module)
{
    static pthread_mutex_t ltdl_lock = PTHREAD_MUTEX_INITIALIZER;
    const char *folder = parent_of(pool, path);
    const void *descriptor = NULL;
    activity *now = current_activity();

    NEED(folder);
    TRY(check_file(path, folder));
    *now = (activity){"plugin", path, "load"};
    pthread_mutex_lock(&ltdl_lock);
    rn_status status = find_descriptor(path, &descriptor);

    pthread_mutex_unlock(&ltdl_lock);
    if (status == RN_OK)
        status = module_adopt(pool, descriptor, module);
    now->name = NULL;
    TRY(status);
    module->path = path;
    const char *extension = after_prefix(last_component(path), module->about.name);

    if (!extension || !same(extension, ".so"))
        return refuse("it calls itself '%s', so the file must be %s.so", module->about.name,
                      module->about.name);
    return RN_OK;
}
