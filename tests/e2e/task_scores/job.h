/* Two jobs on the same pictures. tags.ini has the tags green, rare and red, of which two training
 * samples and no others have rare. numbers.ini has a large number and a tiny one. */
#ifndef TESTS_TASK_SCORES_JOB_H
#define TESTS_TASK_SCORES_JOB_H

#include "../reporting/page.h"

enum { TRAINED = 60, VALIDATED = 23, TAGS = 3, NUMBERS = 2 };
enum { GREEN, RARE, RED };

#define TASK_SUITE(name) \
    TestSuite(name, .init = enter_task_sandbox, .fini = leave_sandbox, .timeout = 300)
#define FOR_EACH_JOB(job) \
    for (const char *const *job = (const char *[]){"tags", "numbers", NULL}; *job; job++)
#define NO_STEPS "train.epochs= hook.witness.offers=yes hook.best_checkpoint.enabled=no "

void enter_task_sandbox(void);

/* Sample N is pictures/N.png, in three digits. The validation samples follow the training ones. */
bool has_tag(int sample, int tag);
double number_of(int sample, int column);

json_t *inspected(const char *file);
json_t *scores_in(const char *file);
double threshold_in(const char *file, int tag);

/* What answer.c prints for the validation pictures. */
json_t *ask_library(const char *model, const char *folder);
/* From that: the score of a class, for the validation sample at that position. */
double answer_in(const json_t *said, int position, int class);

#endif
