/* What an operation's cases are written with. A case chooses sizes, and hands the operation's
 * struct to try_both_passes. The same cases serve three ends:
 *
 *   compare_backends   plays them on the reference and on a back end, and compares every array
 *   check_gradients    holds the reference's backward pass to finite differences of its forward one
 *   time_case          times a back end's passes */
#ifndef RUNNER_OPERATIONS_TRIAL_H
#define RUNNER_OPERATIONS_TRIAL_H

#include "../call.h"
#include "../health.h"
#include "../window.h"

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

typedef enum aim { COMPARING, DIFFERENCING, TIMING } aim;

typedef struct timing {
    double seconds[2];   /* the least of some calls, by direction */
    double flops, bytes; /* of the forward pass */
} timing;

typedef struct trial {
    aim aim;
    rn_backend *backend;
    const rn_operation *operation; /* NULL in a case of the back end's memory */
    rn_choice choice;
    bool wants_every_gradient; /* otherwise some cases leave some out, as frozen layers do */
    int64_t slopes_checked;
    timing timing;
    int64_t number; /* of the case, and its seed */
    rn_random random;
    int precision; /* that of the back ends under test */
    bool narrow;   /* they are tried in bfloat16 */
    bool fenced;
    rn_across across; /* these two are set by on_two_ranks */
    int rank;
    uint64_t digest; /* of what the ranks must agree on */
    rn_status status;
    char subject[160], fault[200];
    array arrays[MAX_ARRAYS];
    char gradient_names[MAX_ARRAYS][24];
    int count;
} trial;

typedef void scenario(trial *);

typedef struct candidates {
    rn_backend *backends; /* open, and of one precision */
    int count;
    bool fenced; /* they fault past the end of an allocation, so no guard bytes go there */
} candidates;

/* In each case, each back end must be close to the reference, stay inside its arrays, and repeat
 * bit for bit unless it `varies`. The first that does not has its host told why. */
rn_status compare_backends(candidates, const rn_operation *, const rn_cases *, bool *declined);
/* Adds the number of slopes that it has checked to `checked`. */
rn_status check_gradients(const rn_backend_host *, const rn_operation *, const rn_cases *,
                          int64_t *checked);
/* The trial keeps its `subject`, `choice` and `timing`. */
rn_status time_case(trial *, rn_backend *, const rn_operation *, const rn_cases *, int64_t number);

/* passes.c. They make the operands that the case has left NULL: noise for inputs and weights, and
 * NaN wherever the kernel must write. */
void try_forward(trial *, void *arguments);
void try_backward(trial *, const void *arguments); /* after try_forward */
void try_both_passes(trial *, void *arguments);
/* Another forward pass, on exactly these operands. */
void try_again(trial *, const void *arguments);

/* narrow.c. A case's arrays are float32, so a bfloat16 kernel gets copies. */
bool is_tried_narrow(const rn_backend *, const rn_operation *);
float cut_to_bfloat16(float);
void call_on_narrow_copies(trial *, rn_direction, const void *arguments);

/* slopes.c. Unless the aim is DIFFERENCING, it does nothing. */
typedef struct slopes {
    const char *name;
    float *values;
    const float *gradient; /* what `measure` is claimed to have, by each of the values */
    int64_t count;
} slopes;

void require_slopes(trial *, const slopes *, double (*measure)(trial *, const void *context),
                    const void *context);

/* After a fault, the rest of the scenario does nothing. */
bool require(trial *, bool holds, const char *format, ...) RN_PRINTF(3);
void set_subject(trial *, const char *format, ...) RN_PRINTF(2);

/* Calls one of the back end's memory functions. */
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
void record(trial *, const char *name, double value); /* a number of the host's, to be compared */
rn_health *health_at(trial *, rn_health initial);
rn_health record_health(trial *, const rn_health *);

/* Whether the back ends under test round this operation's operands. */
static inline bool is_rough(const trial *t)
{
    return t->precision && t->operation && t->operation->flops;
}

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
