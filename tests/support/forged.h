/* Small files that claim to be large, or that are costly to read. */
#ifndef TESTS_FORGED_H
#define TESTS_FORGED_H

#include "pictures.h"

/* Makes it the one picture in set/. */
void claim(const char *format, int height, int width);
void claim_tiff(const char *path, int height, int width, int tile);
/* Overwrites the bytes that lie `offset` past the first `mark` in a file. */
void patch(const char *path, const char *mark, int offset, const void *bytes, size_t count);
/* Puts `count` copies of `part` into a file at `offset`. */
void insert(const char *path, size_t offset, const void *part, size_t part_size, long count);
/* A zTXt chunk of a few kilobytes that inflates to 7 MB. */
char *inflating_text(size_t *size);

#endif
