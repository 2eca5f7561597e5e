/* rank MODULE SHORTEST LONGEST TIMES: has the comm plugin make sums of each such length, and checks
 * them. The first rank prints how many processors it may run on. */
#include <runner/private/comm.h>

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_VALUES = 1 << 16 };

static float values[MOST_VALUES];

/* All are under way at once, side by side, so that one that spills over spoils the next. */
static bool sums_are_right(const rn_comm_descriptor *comm, const rn_group *world, long shortest,
                           long longest, long times)
{
    long used = 0;

    for (int i = 0; i < MOST_VALUES; i++)
        values[i] = (float)(i * (world->rank + 1) + 1);
    for (long count = shortest; count <= longest; count++)
        for (long i = 0; i < times; i++, used += count)
            comm->start_sum(world, values + used, count);
    comm->advance(true);
    for (int i = 0; i < MOST_VALUES; i++) {
        const int sum = i * world->size * (world->size + 1) / 2 + world->size;

        if (values[i] != (float)(i < used ? sum : i * (world->rank + 1) + 1)) {
            fprintf(stderr, "value %d is %g on rank %d\n", i, (double)values[i], world->rank);
            return false;
        }
    }
    return true;
}

int main(int count, char **words)
{
    void *module = count == 5 ? dlopen(words[1], RTLD_NOW) : NULL;
    rn_group world, host;
    cpu_set_t allowed;

    if (!module)
        return EXIT_FAILURE;
    const rn_comm_descriptor *comm = dlsym(module, "rn_plugin");

    comm->join(&world, &host);
    if (world.rank == 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        printf("processors %d\n", CPU_COUNT(&allowed));
    const bool right = sums_are_right(comm, &world, strtol(words[2], NULL, 10),
                                      strtol(words[3], NULL, 10), strtol(words[4], NULL, 10));

    comm->leave(0);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
