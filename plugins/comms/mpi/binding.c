#include "binding.h"

#include "pmix_abi.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Open MPI 4 passes the user's choices on in the environment. */
static bool environment_has_a_binding(void)
{
    static const char *const settings[] = {
        "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list",
        "OMPI_MCA_hwloc_base_cpu_set",        "OMPI_MCA_rmaps_base_mapping_policy",
        "OMPI_MCA_rmaps_rank_file_path",      "OMPI_MCA_orte_rankfile"};

    for (size_t i = 0; i < sizeof settings / sizeof settings[0]; i++)
        if (getenv(settings[i]))
            return true;
    return false;
}

static bool job_policy_has(const char *key, const char *word)
{
    const char *name = getenv("PMIX_NAMESPACE");
    pmix_process job = {.rank = PMIX_EVERY_RANK};
    pmix_get *get = __extension__(pmix_get *) dlsym(RTLD_DEFAULT, "PMIx_Get");
    pmix_value *policy;

    if (!name || !get)
        return false;
    snprintf(job.name, sizeof job.name, "%s", name);
    if (get(&job, key, NULL, 0, &policy) != 0)
        return false;
    char *text = policy->type == PMIX_TEXT ? policy->text : NULL;
    const bool has = text && strstr(text, word);

    free(text);
    free(policy);
    return has;
}

/* Open MPI 5's launcher, PRRTE, tells the policies that it applied. Its own binding is one that
 * may fail, and follows its own mapping. */
static bool policies_are_the_defaults(void)
{
    return job_policy_has("pmix.bindto", "IF-SUPPORTED") &&
           (job_policy_has("pmix.mapby", "BYCORE") || job_policy_has("pmix.mapby", "BYHWTHREAD"));
}

static bool binding_was_asked_for(void)
{
    return environment_has_a_binding() || (getenv("PRTE_LAUNCHED") && !policies_are_the_defaults());
}

void undo_default_binding(void)
{
    const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
    cpu_set_t launchers;

    if (ranks && strtol(ranks, NULL, 10) <= 2 && !binding_was_asked_for() &&
        sched_getaffinity(getppid(), sizeof launchers, &launchers) == 0)
        sched_setaffinity(0, sizeof launchers, &launchers);
}
