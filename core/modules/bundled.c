#include "core/modules/bundled.h"

#include "core/base/machine.h"
#include "core/modules/module.h"

static rn_status load(pool *scratch, uint32_t kind, const char *name, const void **descriptor)
{
    const char *home, *path;
    module module;

    TRY(find_home(scratch, &home));
    NEED(path = pool_format(scratch, "%s/plugins/%s.so", home, name));
    TRY_IN(module_load(scratch, path, NULL, &module), "cannot load %s", path);
    *descriptor = module.table;
    return module.about.kind == kind ? RN_OK : refuse("%s is no %s", path, kind_name(kind));
}

rn_status load_bundled(uint32_t kind, const char *name, const void **descriptor)
{
    pool scratch = {0};
    const rn_status status = load(&scratch, kind, name, descriptor);

    pool_free(&scratch);
    return status;
}
