/* One layer's output for each input that has been seen, kept in a file that runs share.
 *
 * The file is named after all that the output depends on but the input, and a record after the
 * input's values. So nothing in it can go stale, and a picture that is renamed or moved to another
 * class is still found. */
#ifndef PROBE_CACHE_H
#define PROBE_CACHE_H

#include <runner/network.h>

#include <xxhash.h>

typedef struct cache {
    int file; /* -1 if there is none */
    int64_t width;
    void *index; /* a tree of the records' places */
    char *record;
    int64_t room; /* bytes that may yet be added */
} cache;

/* For the weights as they now are. `witness` is a hash of the layer's output for a fixed input,
 * which stands for the code of the layers and the kernels. A cache that cannot be had is told of,
 * and stays empty. */
rn_status cache_open(rn_hook *, cache *, int64_t layer, XXH128_hash_t witness);
/* Also for one that is all zeros. */
void cache_close(cache *);

bool cache_find(cache *, XXH128_hash_t key, float *values);
void cache_add(rn_hook *, cache *, XXH128_hash_t key, const float *values);

/* cache_folder.c: opens the file for that layer, and says how many bytes may be added to it.
 * `file` is -1 if there is to be none. */
rn_status open_cache_file(rn_hook *, int64_t layer, XXH128_hash_t witness, int *file,
                          int64_t *room);

#endif
