#ifndef TESTS_PACKS_MODULES_H
#define TESTS_PACKS_MODULES_H

#include "support.h"

static inline void build_module(const char *path, const char *source)
{
    write_file("module.c", source);
    succeeds("mkdir -p $(dirname %s) && cc -shared -fPIC -I$SOURCE/include module.c -o %s", path,
             path);
}

#endif
