#ifndef ABI_FACTS_H
#define ABI_FACTS_H

#include <stddef.h>

#define IS(fact) _Static_assert(fact, "the ABI is frozen")
#define SIZE(type, bytes) IS(sizeof(type) == (bytes))
#define FIXED(type, bytes) SIZE(type, bytes) /* it is embedded or copied, so can never grow */
#define AT(type, field, offset) IS(offsetof(type, field) == (offset))

#endif
