/* The steps past a checkpoint will be made again, so a resume takes their records back. */
#ifndef LOGGER_TAKE_BACK_H
#define LOGGER_TAKE_BACK_H

#include <stdbool.h>
#include <stdint.h>

/* Cuts metrics.jsonl after the last whole record of `steps` steps, whose latest validation was at
 * step `validated`. If it returns false, it has set errno. */
bool take_back_records(int file, int64_t steps, int64_t validated);

#endif
