#ifndef RUNNER_MACROS_H
#define RUNNER_MACROS_H

#include <sys/param.h> /* MIN and MAX */

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* Visits a pointer to each item of anything that has `items` and `count`. */
#define EACH(item, list) \
    for (__typeof__(*(list).items) *item = (list).items, \
                                   *item##_end = (list).count ? (list).items + (list).count \
                                                              : item; \
         item != item##_end; item++)

/* From a pointer to a field, to the struct that it is in. */
#define OWNER_OF(pointer, type, field) ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

#define MIB (1024.0 * 1024.0)

#endif
