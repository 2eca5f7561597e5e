/* `runner check-plugin`. A plugin is first called directly, to see that it keeps the contract of
 * its header (rig.h), and then put to work in tiny jobs (jobs.c). Both happen in child processes.
 */
#ifndef RUNNER_CLI_CHECK_H
#define RUNNER_CLI_CHECK_H

#include "core/cli/plugin/plugin.h"

#include <limits.h>
#include <signal.h>

enum { TRIAL_SECONDS = 30, TRIAL_SAMPLES = 48, TRIAL_SIDE = 12, TRIAL_CLASSES = 3 };

/* The check of one plugin. */
typedef struct checker {
    pool *pool;
    module_file *file;
    const json_t *description;
    rn_texts samples;   /* paths, for a reader or a data set */
    const char *folder; /* temporary */
    name_list plugin_dirs, overrides;
    section layer_words; /* a layer's options, which no config has a section for */
    json_t *scalars;     /* by run folder */
    json_t *reached;     /* its keys are the callbacks that the trials have come to */
    int32_t task;        /* that it is tried in */
    bool is_alone;       /* the user has asked for this one and no other */
    int failures;
} checker;

/* report.c */
/* `fault` is "" if the rule is kept. */
bool report(int *failures, const char *rule, const char *fault);
void report_untried(const char *what, const char *why);
/* Of a child whose result may have "error", "rule" and "points". */
const char *fault_of(const outcome *);
void report_outcome(checker *, const char *rule, const outcome *);

/* kinds.c: all that is tried on one plugin. Overrides for `others` are left out. */
rn_status check_plugin(checker *, const command_line *, module_files others);

/* jobs.c */
config_request trial_config(const checker *);
rn_status check_jobs(checker *);
/* The same, in the first model that has a place for the layer. */
rn_status check_jobs_with_layer(checker *);
rn_status check_kernel(checker *);

/* comparison.c: the name of the first tensor in which two checkpoints differ by more than that
 * part of its largest value; or NULL. */
rn_status compare_checkpoints(pool *, const char *path, const char *other, double tolerance,
                              const char **differs);

/* conformance.c and reader.c */
rn_status check_conformance(checker *);
rn_status check_reader(checker *);

/* surroundings.c */
typedef struct surroundings {
    char folder[PATH_MAX], locale[512];
    struct sigaction actions[SIGSYS];
    size_t threads;
} surroundings;

void look_around(surroundings *);
/* What a plugin has changed between the two looks, or NULL. */
const char *broken_rule(const surroundings *before, const surroundings *after);

/* trial.c: a tiny job. This writes the data and trial.ini into `folder`. `backbone` is the lines
 * of that section, or NULL for the usual ones. */
rn_status prepare_trial(pool *, const char *folder, const char *backbone);

typedef struct trial {
    job job;
    int64_t interrupt_after; /* steps; 0 for never */
} trial;

/* For in_child. The result has "error" if the job failed, "rule" if a rule about the process was
 * broken, and otherwise "scalars", the last value of each one that was published, "hooks", the
 * names of those that took part, and "points", whose keys are the hook points that it came to. */
json_t *run_trial(void *trial);

#endif
