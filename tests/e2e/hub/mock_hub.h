/* A hub on the loopback interface, with the repository acme/net. As on the real one, a small file
 * is sent after a redirect within the hub, and a large one after a redirect to a store, which here
 * has another port. The files lie in repo/. Each request adds a line to hub.log or store.log. */
#ifndef TESTS_MOCK_HUB_H
#define TESTS_MOCK_HUB_H

#include "support.h"

#define FIRST_COMMIT "1111111111111111111111111111111111111111"
#define SECOND_COMMIT "2222222222222222222222222222222222222222"

/* NET downloads the repository, and prints its folder. */
#define MODULE BUILD_TREE "/plugins/.libs/huggingface.so"
#define FETCH "$BUILD/tests/e2e/hub/fetch " MODULE " "
#define FILES " config.json '?extra.json' 'other.safetensors, model.safetensors'"
#define NET FETCH "hf://acme/net" FILES
#define CACHED "home/hub/models--acme--net"
#define SNAPSHOT CACHED "/snapshots/" FIRST_COMMIT

enum { WEIGHTS_BYTES = 300000 };

/* A test sets these between commands. */
extern struct mock_hub {
    const char *address, *dead_address; /* nothing answers at the second */
    const char *commit;
    const char *weights_checksum, *config_checksum;
    const char *card;    /* README.md, or NULL */
    bool drops_card;     /* it hangs up when asked for that */
    const char *refusal; /* the status and headers of every answer, or of the next `refusals` */
    int refusals;
    bool is_mirror;   /* says no more than "not found" */
    bool hides_sizes; /* in its answers to HEAD */
    bool is_silent;
    /* How the store sends the weights. */
    int piece;   /* it sends at most this many bytes in one answer, and hangs up */
    bool stalls; /* and then waits for the client to give up first */
    bool is_slow, ignores_ranges;
} hub;

/* Also points the environment at it, with the cache in home/hub. */
void start_hub(void);
void stop_hub(void);
/* Writes other weights, and their checksum. */
void publish_weights(int seed);

#endif
