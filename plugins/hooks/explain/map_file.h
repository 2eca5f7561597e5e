/* The files of heat maps: JPEGs with a comment that tells them from anyone else's. */
#ifndef EXPLAIN_MAP_FILE_H
#define EXPLAIN_MAP_FILE_H

#include <runner/hook.h>

#include <limits.h>

/* Writes a picture in colour as FOLDER/NAME-DIGITS.jpg, and gives that path. NAME comes from the
 * sample's, and the digits from the sample's whole path. It replaces nothing but a heat map. */
rn_status write_heat_map(rn_hook *, const char *folder, const char *sample, const rn_pixels *,
                         char path[PATH_MAX]);

#endif
