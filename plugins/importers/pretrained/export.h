/* Writes a model for the library that it came from. */
#ifndef RUNNER_PRETRAINED_EXPORT_H
#define RUNNER_PRETRAINED_EXPORT_H

#include "call.h"

rn_status export_to_library(call *, const rn_export_request *);

#endif
