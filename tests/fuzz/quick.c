/* Drives each harness for a moment with seeded mutations, under any compiler.
 * Usage: quick-fuzz [--tap=FILE] [HARNESS] */
#include "fuzz.h"

#include <runner/random.h>

#include <stdlib.h>

enum { MOST_EDITS = 3, LONGEST_PIECE = 24 };

static size_t below(rn_random *random, size_t count)
{
    return (size_t)rn_below(random, (int64_t)count);
}

static input any_of(rn_random *random, inputs list)
{
    return list.items[below(random, list.count)];
}

static input piece_of(rn_random *random, input whole)
{
    const size_t start = below(random, whole.size + 1);

    return (input){whole.data + start, below(random, MIN(LONGEST_PIECE, whole.size - start) + 1)};
}

/* The next number from `start` on, or an empty piece at the end. */
static input number_in(input whole, const char *start)
{
    const char *limit = whole.data + whole.size;
    size_t size = 0;

    while (start < limit && (*start < '0' || *start > '9'))
        start++;
    while (start + size < limit && start[size] >= '0' && start[size] <= '9')
        size++;
    return (input){start, size};
}

/* Every edit replaces one piece of the input with another. */
static input edited(pool *pool, rn_random *random, material material, input whole)
{
    enum { ERASE, BYTE, WORD, NUMBER, SPLICE, APPEND_SEED, EDITS };
    const char byte = (char)below(random, 256);
    input old = piece_of(random, whole), fresh = any_of(random, material.words);

    switch (below(random, EDITS)) {
    case ERASE:
        fresh.size = 0;
        break;
    case BYTE:
        old.size = MIN(old.size, 1);
        fresh = (input){&byte, 1};
        break;
    case WORD:
        old.size = 0;
        break;
    case NUMBER:
        old = number_in(whole, old.data);
        break;
    case SPLICE:
        fresh = piece_of(random, any_of(random, material.seeds));
        break;
    default:
        return joined(pool, whole, "", any_of(random, material.seeds));
    }
    const input before = {whole.data, (size_t)(old.data - whole.data)};
    const input after = {old.data + old.size, whole.size - before.size - old.size};

    return joined(pool, joined(pool, before, "", fresh), "", after);
}

/* Returns how many of the mutants the parser took. */
static int run_rounds(const harness *harness)
{
    const material material = begin(harness);
    int taken = 0;

    for (int round = 0; round < harness->quick_rounds; round++) {
        rn_random random = rn_random_for(1, harness->name, round, 0);
        input mutant = material.seeds.items[(size_t)round % material.seeds.count];
        pool scratch = {0};

        for (size_t edits = 1 + below(&random, MOST_EDITS); edits > 0; edits--)
            mutant = edited(&scratch, &random, material, mutant);
        put_file(".input", mutant); /* a failure leaves the scratch folder, with this in it */
        taken += try_input(mutant);
        pool_free(&scratch);
    }
    end();
    return taken;
}

int main(int argc, char **argv)
{
    const char *tap_path = argc > 1 ? after_prefix(argv[1], "--tap=") : NULL;
    const char *only = argv[tap_path ? 2 : 1];
    FILE *tap = tap_path ? fopen(tap_path, "we") : stdout;
    int failures = 0;

    CHECK(tap);
    for (size_t i = 0; harness_at(i); i++) {
        const harness *harness = harness_at(i);

        if (only && !same(only, harness->name))
            continue;
        const int taken = run_rounds(harness);
        /* Either extreme would mean that the mutants do not reach the parser. */
        const bool reaches = taken > 0 && taken < harness->quick_rounds;

        fprintf(tap, "%sok - fuzz::%s took %d of %d\n", reaches ? "" : "not ", harness->name, taken,
                harness->quick_rounds);
        fflush(tap);
        failures += !reaches;
    }
    return fclose(tap) == 0 && !failures ? EXIT_SUCCESS : EXIT_FAILURE;
}
