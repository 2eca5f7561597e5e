/* One call of the PMIx standard's ABI. It must reach the library that Open MPI has loaded, which
 * may be a private one and need not come with headers, so nothing is linked for it. */
#ifndef MPI_PMIX_ABI_H
#define MPI_PMIX_ABI_H

#include <stddef.h>
#include <stdint.h>

#define PMIX_EVERY_RANK (UINT32_MAX - 1)

enum { PMIX_TEXT = 3 };

typedef struct pmix_process {
    char name[256];
    uint32_t rank;
} pmix_process;

/* The start of one. */
typedef struct pmix_value {
    uint16_t type;
    char *text;
} pmix_value;

typedef int pmix_get(const pmix_process *, const char *key, const void *hints, size_t count,
                     pmix_value **);

#endif
