/* Opens a shared object without letting a bad file take the process down, where a look can tell. */
#include "core/modules/module.h"

#include "core/base/files.h"

#include <dlfcn.h>
#include <link.h>
#include <ltdl.h>
#include <pthread.h>
#include <sys/stat.h>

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
    return check_elf(path, (uint64_t)status.st_size);
}

/* libltdl's usual loader binds functions at their first call, where a missing one ends the process,
 * and calls every failure "file not found". This is the loader that it is given for our modules. */
typedef struct opening {
    void *library;
    rn_status status;
} opening;

/* A failure is not NULL either, or libltdl would go on to its usual loader. */
static lt_module open_library(lt_user_data data, const char *path, lt_dladvise advice)
{
    opening *self = data;

    (void)advice;
    if (!(self->library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE))) {
        const char *why = dlerror(), *past_path = after_prefix(why, path);

        self->status = refuse("%s", past_path ? past_path + strspn(past_path, ": ") : why);
    }
    return self;
}

/* dlsym also covers the libraries that a module links, which may be plugins themselves. */
static void *find_own_symbol(lt_user_data data, lt_module opened, const char *name)
{
    void *library = ((opening *)data)->library, *symbol = dlsym(library, name);
    struct link_map *own = NULL, *owner = NULL;
    Dl_info unused;

    (void)opened;
    dlinfo(library, RTLD_DI_LINKMAP, &own);
    return dladdr1(symbol, &unused, (void **)&owner, RTLD_DL_LINKMAP) && owner == own ? symbol
                                                                                      : NULL;
}

static int keep_library(lt_user_data data, lt_module opened)
{
    (void)data, (void)opened;
    return 0;
}

/* The loader is there for one module at a time, as a program that embeds us may use libltdl too. */
static rn_status find_descriptor(const char *path, const char *symbol, const void **descriptor)
{
    opening self = {0};
    const lt_dlvtable loader = {.name = "runner",
                                .module_open = open_library,
                                .module_close = keep_library,
                                .find_sym = find_own_symbol,
                                .dlloader_data = &self};

    if (lt_dlinit() != 0 || lt_dlloader_add(&loader) != 0)
        return fail("%s", lt_dlerror());
    lt_dlhandle handle = lt_dlopen(path);

    if (self.status == RN_OK && !(*descriptor = lt_dlsym(handle, symbol)))
        self.status =
            refuse("it exports no descriptor (the symbol rn_plugin, which RN_HOOK defines)");
    lt_dlclose(handle);
    lt_dlloader_remove(loader.name);
    return self.status;
}

rn_status module_load(pool *pool, const char *path, const char *member, module *module)
{
    static pthread_mutex_t ltdl_lock = PTHREAD_MUTEX_INITIALIZER;
    const char *folder = parent_of(pool, path);
    const char *symbol = member ? pool_format(pool, PLUGIN_SYMBOL "_%s", member) : PLUGIN_SYMBOL;
    const void *descriptor = NULL;
    activity *now = current_activity();
    const activity outer = *now;

    NEED(folder && symbol);
    TRY(check_file(path, folder));
    *now = (activity){"plugin", path, "load"};
    pthread_mutex_lock(&ltdl_lock);
    rn_status status = find_descriptor(path, symbol, &descriptor);

    pthread_mutex_unlock(&ltdl_lock);
    if (status == RN_OK)
        status = module_adopt(pool, descriptor, module);
    *now = outer;
    TRY(status);
    module->path = path;
    if (member)
        return same(member, module->about.name)
                   ? RN_OK
                   : refuse("%s calls itself '%s'", symbol, module->about.name);
    const char *extension = after_prefix(last_component(path), module->about.name);

    if (!extension || !same(extension, ".so"))
        return refuse("it calls itself '%s', so the file must be %s.so", module->about.name,
                      module->about.name);
    return RN_OK;
}
