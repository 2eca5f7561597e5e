/* Comparing run folders. */
#ifndef TESTS_RUNS_H
#define TESTS_RUNS_H

#include "support.h"

/* The same checkpoints, with the same bits in every tensor and the same progress, and the same
 * records in metrics.jsonl but for their times. */
void assert_same_run(const char *folder, const char *expected);

/* The event files are whole, and hold each record of metrics.jsonl once. */
void assert_events_match_metrics(const char *folder);

/* Replaces the first `old` in a checkpoint's header, and puts its length and checksum right. */
void edit_checkpoint(const char *path, const char *old, const char *replacement);

#endif
