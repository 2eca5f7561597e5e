/* For the tests of data.task. */
#ifndef TESTS_TASKS_H
#define TESTS_TASKS_H

#include "pictures.h"

#include <stdlib.h>

#define TAGS "data.task=multi_label "
#define NUMBERS "data.task=regression "
#define SHOW "hook.show_targets.enabled=yes "
#define TRAIN_ON_LIST "rm -rf run; runner train list.ini run.dir=run "
/* What `runner test` is given. */
#define SHOW_TEST "runner test run " SHOW

/* list.ini trains on the file `list`, which may name 1.png to 4.png. */
static inline void enter_tasks_sandbox(void)
{
    enter_sandbox();
    setenv("RUNNER_PLUGIN_PATH",
           BUILD_TREE "/tests/plugins/.libs:" BUILD_TREE "/tests/e2e/tasks/.libs", 1);
    write_file("list.ini", "[config]\nbase = tiny.ini\n"
                           "[data]\ntrain = list\nval =\nsize = 8\nreaders = image\n"
                           "[train]\nepochs = 1\n[model.backbone]\nbn1 = none\n"
                           "[hook.report]\nenabled = no\n");
    for (int i = 1; i <= 4; i++)
        write_picture(text("%d.png", i), noise_picture(8, 8, 3, i));
}

#define TASKS_SUITE(name) \
    TestSuite(name, .init = enter_tasks_sandbox, .fini = leave_sandbox, .timeout = 300)

static inline const char *first_line(const char *lines)
{
    return text("%.*s", (int)strcspn(lines, "\n"), lines);
}

/* The targets of each sample, as the hook in target_probes.c shows them. */
static inline const char *targets_of(const char *rows, const char *options)
{
    write_file("list", rows);
    return first_line(succeeds(TRAIN_ON_LIST SHOW "%s", options).out);
}

typedef struct list_case {
    const char *rows, *options, *expected;
} list_case;

static inline void assert_targets(const list_case *cases, size_t count)
{
    for (const list_case *one = cases; one < cases + count; one++) {
        const char *found = targets_of(one->rows, one->options);

        cr_expect(strcmp(found, one->expected) == 0, "%s gives \"%s\"", one->rows, found);
    }
}

static inline void assert_refusals(const list_case *cases, size_t count)
{
    for (const list_case *one = cases; one < cases + count; one++) {
        write_file("list", one->rows);
        const result done = shell(TRAIN_ON_LIST "%s", one->options);

        cr_expect(done.status && strstr(done.err, one->expected), "%s gives %s", one->rows,
                  done.err);
    }
}

#endif
