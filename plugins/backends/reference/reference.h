/* Every operation as plain loops over host memory: the definition that faster kernels answer to. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <runner/private/backend.h>

extern const rn_backend_ops reference_ops;

#endif
