#include "take_back.h"

#include <jansson.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool stands(const char *line, size_t length, int64_t steps, int64_t validated)
{
    json_t *record = line[length - 1] == '\n' ? json_loadb(line, length, 0, NULL) : NULL;
    const char *phase;
    json_int_t iter;
    const bool is_early = json_unpack(record, "{ss sI}", "phase", &phase, "iter", &iter) == 0 &&
                          iter <= steps &&
                          (iter < steps || validated == steps || strcmp(phase, "val") != 0);

    json_decref(record);
    return is_early;
}

/* It goes by what the lines say, since a checkpoint may have come from another folder. */
bool take_back_records(int file, int64_t steps, int64_t validated)
{
    const off_t size = lseek(file, 0, SEEK_END);

    if (size <= 0)
        return size == 0;
    char *text = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, file, 0);
    size_t kept = (size_t)size;

    if (text == MAP_FAILED)
        return false;
    while (kept) {
        const char *newline = memrchr(text, '\n', kept - 1);
        const size_t start = newline ? (size_t)(newline + 1 - text) : 0;

        if (stands(text + start, kept - start, steps, validated))
            break;
        kept = start;
    }
    munmap(text, (size_t)size);
    return kept == (size_t)size || ftruncate(file, (off_t)kept) == 0;
}
