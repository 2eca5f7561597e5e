/* For the tests of what release 1.0 promised. */
#ifndef TESTS_V1_H
#define TESTS_V1_H

#include "support.h"

#define V1 "$SOURCE/tests/v1"
/* The stored configs do not name the back end that is under test. */
#define BACKEND " run.backend=${RUNNER_TEST_BACKEND:-cpu} "

/* Compiles a file of stand_ins/, whose name follows. */
#define STAND_IN \
    "cc -D_GNU_SOURCE -I$SOURCE -I$SOURCE/include $SOURCE/tests/e2e/compatibility/stand_ins/"

#endif
