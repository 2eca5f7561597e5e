/* A rank as Open MPI 5 starts it: bound to one processor, with the policies BINDTO and MAPBY to be
 * had from PMIx. It prints how many processors it is left with. */
#include "plugins/comms/mpi/binding.h"
#include "plugins/comms/mpi/pmix_abi.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int PMIx_Get(const pmix_process *job, const char *key, const void *hints, size_t count,
             pmix_value **value)
{
    const char *policy = getenv(strcmp(key, "pmix.bindto") == 0 ? "BINDTO" : "MAPBY");

    (void)job, (void)hints, (void)count;
    if (!policy || !(*value = malloc(sizeof **value)))
        return -1;
    **value = (pmix_value){PMIX_TEXT, strdup(policy)};
    return 0;
}

int main(void)
{
    cpu_set_t allowed;

    CPU_ZERO(&allowed);
    CPU_SET(sched_getcpu(), &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
    undo_default_binding();
    sched_getaffinity(0, sizeof allowed, &allowed);
    printf("processors %d\n", CPU_COUNT(&allowed));
    return 0;
}
