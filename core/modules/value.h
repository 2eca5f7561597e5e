/* Typed values from text, and back to text that reads as the same bits. */
#ifndef RUNNER_VALUE_H
#define RUNNER_VALUE_H

#include "core/base/text.h"

/* Of the field that an option fills; 0 if it has none. */
size_t field_size(const rn_option *);
const char *type_name(const rn_option *);

/* Relative paths start from `folder`. */
rn_status parse_value(pool *, const rn_option *, const char *text, const char *folder, void *field);
/* NULL for lack of memory. */
const char *format_value(pool *, const rn_option *, const void *field);
/* Two spellings of one value come out the same. NULL if the text is no value of the option. */
const char *in_normal_form(pool *, const rn_option *, const char *text);

#endif
