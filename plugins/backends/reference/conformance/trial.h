/* Plays one scenario on the reference back end and on others, and compares all its arrays. */
#ifndef CONFORMANCE_TRIAL_H
#define CONFORMANCE_TRIAL_H

#include <runner/private/backend.h>
#include <runner/random.h>

enum { MAX_ARRAYS = 48 };

typedef enum likeness { CLOSE, EXACT, OPAQUE } likeness;

/* It lies in back-end memory between guard bytes. All of that is copied to `seen` at the end. */
typedef struct array {
    const char *name;
    likeness likeness;
    size_t bytes, total;
    unsigned char *block, *seen;
} array;

typedef struct trial {
    rn_backend *backend;
    int64_t number; /* of the case, and its seed */
    rn_random random;
    int precision; /* that of the back ends under test */
    bool fenced, multiplies;
    rn_across across; /* these two are set by on_two_ranks */
    int rank;
    uint64_t digest; /* of what the ranks must agree on */
    rn_status status;
    char subject[160], fault[200];
    array arrays[MAX_ARRAYS];
    int count;
} trial;

/* Makes its choices and arrays with the functions below, and calls operations through RUN. */
typedef void scenario(trial *);

typedef struct candidates {
    rn_backend *backends; /* open, and of one precision */
    int count;
    bool fenced; /* they fault past the end of an allocation, so no guard bytes go there */
} candidates;

/* In each case, each back end must be close to the reference, stay inside its arrays, and repeat
 * bit for bit unless it `varies`. The first that does not has its host told why. */
rn_status compare_backends(candidates, scenario *, int64_t cases);

/* After a fault, the rest of the scenario does nothing. */
bool require(trial *, bool holds, const char *format, ...) RN_PRINTF(3);
void set_subject(trial *, const char *format, ...) RN_PRINTF(2);

#define RUN(t, operation, ...) \
    (require(t, (t)->backend->ops.operation != NULL, "it has no " #operation) \
         ? (void)(t)->backend->ops.operation((t)->backend, __VA_ARGS__) \
         : (void)0)

/* arrays.c. `noise` lies in [-1, 1), `steps` are multiples of 1/8 in that range and so are often
 * equal, and `blank` is NaN. What is `given` must come out the same to the bit. */
float *uniform(trial *, const char *name, int64_t count, double low, double high);
float *noise(trial *, const char *name, int64_t count);
float *steps(trial *, const char *name, int64_t count);
float *blank(trial *, const char *name, int64_t count);
void *given(trial *, const char *name, const void *from_host, size_t bytes);
uint8_t *random_bytes(trial *, const char *name, int64_t count);
void *opaque(trial *, const char *name, size_t bytes); /* its contents are the back end's affair */

void poke(trial *, float *values, int64_t index, float value);
bool fetch(trial *, void *to_host, const void *from, size_t bytes);
void note(trial *, const char *name, double value); /* a number of the host's, to be compared */
rn_health *health_at(trial *, rn_health initial);
rn_health note_health(trial *, const rn_health *);

void collect_arrays(trial *);
const void *contents_of(const array *); /* once collected */
void discard_arrays(trial *, int first);

/* choices.c. `pick` includes both ends. */
int64_t pick(trial *, int64_t low, int64_t high);
bool toss(trial *);
rn_window pick_window(trial *, int64_t largest_kernel);
rn_extent pick_extent(trial *, const rn_window *, int64_t channels); /* one that the window fits */
rn_extent extent_after(rn_extent in, const rn_window *, int64_t channels);
void set_window_subject(trial *, rn_extent in, rn_extent out, const rn_window *);

/* ranks.c. Both ranks make the same draws until they `part_ways`. */
void on_two_ranks(trial *, scenario *);
void part_ways(trial *);
void require_agreement(trial *, const float *values, int64_t count);

#endif
