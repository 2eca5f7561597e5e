/* Writes TensorBoard's event files. A function that returns false has set errno. */
#ifndef TENSORBOARD_EVENTS_H
#define TENSORBOARD_EVENTS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Starts a file. A reader forgets whatever earlier files told it of `first_step` and later. */
bool write_opening(FILE *, int64_t first_step);

/* One record of metrics.jsonl: each number but `iter` is a scalar PHASE/NAME. */
bool write_scalars(FILE *, int64_t step, json_t *record);

#endif
