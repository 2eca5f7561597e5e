#ifndef IDX_SIGNATURE_H
#define IDX_SIGNATURE_H

#include <runner/reader.h>

#define IDX_SUMMARY "IDX image and label files, plain or gzipped."

enum { UNSIGNED_BYTE = 8 };

static inline int32_t accepts(const uint8_t *start, uint64_t size)
{
    return size >= 4 && ((start[0] == 0x1f && start[1] == 0x8b) ||
                         (start[0] == 0 && start[1] == 0 && start[2] >= UNSIGNED_BYTE));
}

#endif
