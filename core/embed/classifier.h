#ifndef RUNNER_CLASSIFIER_H
#define RUNNER_CLASSIFIER_H

#include "core/run/step.h"

#include <runner/runner.h>

#include <pthread.h>

struct rn_classifier {
    run *run;
    pthread_mutex_t model_lock;
};

#endif
