/* Takes the place of idx.c in a build without zlib, so that an IDX file is not taken for a list. */
#include "signature.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static rn_status open_set(rn_reader *reader, const char *path, const char *labels, rn_set *set)
{
    return rn_fail(reader, "%s cannot be read: this runner was built without zlib", path);
}

static rn_status read_sample(rn_reader *reader, const rn_set *set, int64_t index, rn_sample *sample)
{
    return rn_fail(reader, "no set is open");
}

static void close_set(rn_reader *reader, rn_set *set)
{
}

RN_READER(idx, 0, .summary = IDX_SUMMARY, .accepts = accepts, .open_set = open_set,
          .read = read_sample, .close_set = close_set);
