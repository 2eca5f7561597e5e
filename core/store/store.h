/* The host's side of the store plugin. <runner/private/store.h> says what a store does. */
#ifndef RUNNER_STORE_H
#define RUNNER_STORE_H

#include "core/config/config.h"

#include <runner/private/store.h>

/* The config need not be loaded yet, as it may come from a file that the store reads. `services`
 * may be NULL if there is no job. Close the store even after a failure. */
rn_status store_open(rn_store *, config *, const rn_store_services *);
/* Also for one that is all zeros. */
void store_close(rn_store *);

/* Gives the config the values that the loaded file was made with, where defaults have changed
 * since. `is_users` is false if the config itself came from that file. */
rn_status keep_stored_values(const rn_store *, config *, bool is_users);

/* The store's `saved`, as a callback. */
const rn_tensor *stored_tensor(const void *store, const char *name);

#endif
