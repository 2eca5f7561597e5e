/* Joining the other processes that a launcher started, and parting from them. */
#include "core/ranks/ranks.h"

#include "core/base/files.h"
#include "core/base/machine.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define COMM_PLUGIN "mpi"

/* How long a rank that has failed waits for the others to fail likewise. */
enum { PATIENCE_SECONDS = 5 };

ranks one_rank(void)
{
    const rn_group alone = {.size = 1};
    const rn_layout layout = {
        .world = alone, .data = alone, .stages = 1, .micro_batches = 1, .grid_size = 1, .side = 1};

    return (ranks){layout, alone, 0};
}

static const char *given_count(void)
{
    /* Open MPI's first: inside a SLURM job, the step's count is that of mpirun's daemons. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                            "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};

    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *count = getenv(variables[i]);

        if (count)
            return count;
    }
    return NULL;
}

/* Without a count, the rank shows how many there are at least. */
int launched_ranks(void)
{
    const char *count = given_count(), *rank = getenv("PMIX_RANK");

    if (!count && !rank)
        return 1;
    return (int)MAX(1, MIN(strtol(count ? count : rank, NULL, 10), INT_MAX - 1) + !count);
}

/* A launcher that speaks only PMIx gives the rank, and leaves the count to MPI. */
static bool is_count_unknown(void)
{
    return getenv("PMIX_RANK") && !given_count();
}

rn_status ranks_join(ranks *self, pool *pool, rn_texts plugin_dirs)
{
    const int launched = launched_ranks();
    char working_folder[PATH_MAX];
    registry registry = {0};
    const module *module;

    if (launched == 1 && !is_count_unknown())
        return RN_OK;
    if (!getcwd(working_folder, sizeof working_folder))
        return fail_errno("find", "the working directory");
    TRY(registry_open(&registry, pool, working_folder, plugin_dirs));
    const rn_status found = require_module(&registry, RN_KIND_COMM, COMM_PLUGIN, &module);

    /* It may be the only rank. If it is not, the others refuse, and the launcher ends the job. */
    if (found != RN_OK && launched == 1)
        return RN_OK;
    TRY_IN(found, "%d ranks were launched", launched);
    self->layout.world.calls = self->host.calls = module->table;
    self->host.calls->join(&self->layout.world, &self->host);
    if (is_count_unknown() ? self->layout.world.size < launched
                           : self->layout.world.size != launched)
        return refuse("%d ranks were launched, and MPI has joined %d: use the launcher of the MPI "
                      "that runner was built with, or `srun --mpi=pmix`",
                      launched, self->layout.world.size);
    return RN_OK;
}

/* A processor that several ranks may run on counts for each as that fraction of one. */
int share_of_processors(const ranks *self)
{
    int32_t users[CPU_SETSIZE] = {0};
    cpu_set_t allowed;
    double share = 0;

    if (self->host.size == 1)
        return usable_processors();
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        users[cpu] = CPU_ISSET(cpu, &allowed) != 0;
    rn_reduce(&self->host, users, CPU_SETSIZE, RN_I32, RN_SUM);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        share += CPU_ISSET(cpu, &allowed) ? 1.0 / users[cpu] : 0;
    return (int)MAX(1, MIN(share + 1e-6, processor_quota() / self->host.size));
}

rn_status ranks_leave(const ranks *self, rn_status status, const listener *listener)
{
    const rn_group *world = &self->layout.world;
    const bool has_failed = status == RN_FAILED || status == RN_INVALID;

    if (world->calls && !world->calls->leave(has_failed ? PATIENCE_SECONDS : 0)) {
        tell(listener, RN_ERROR, "rank %d: %s", world->rank, reason());
        world->calls->abort(status);
    }
    return agree(self, status);
}
