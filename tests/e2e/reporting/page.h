/* Reading the report.html in a folder. */
#ifndef TESTS_PAGE_H
#define TESTS_PAGE_H

#include "pictures.h"

json_t *data_of(const char *folder);
json_t *at(const json_t *object, const char *key, const char *inner_key);
double field(const json_t *rows, size_t row, size_t column);
picture picture_at(const json_t *sample, const char *key);

/* What fixtures/report_probe.js sees in the page. */
json_t *browse(const char *folder, const char *flags);
/* It made no request, took no text for markup, fits the window and shows no NaN. */
void assert_sound(const json_t *seen);

#endif
