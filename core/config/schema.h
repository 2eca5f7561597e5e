/* Checks a section against option schemas, and fills the structs that they describe. */
#ifndef RUNNER_SCHEMA_H
#define RUNNER_SCHEMA_H

#include "core/modules/ini.h"

typedef struct schema {
    const rn_option *options; /* NULL for none */
    void *state;
} schema;

/* One option with its value. */
typedef struct setting {
    const rn_option *option;
    void *field;
    origin origin;
    const char *former; /* in normal form, once keep_former_values has found it listed; or NULL */
} setting;

/* A section once resolved. A model's part has `layers` instead of settings. */
typedef struct group {
    const char *name;
    VECTOR(setting) settings;
    const section *layers;
} group;

/* The section's keys are shared among the schemas, whose list ends with a NULL state. */
rn_status bind_section(pool *, const listener *, const section *, const schema *, group *);

setting *find_setting(const group *, const char *key);
/* Whether it has the value that `text`, which may be NULL, would give it. */
bool has_value(const setting *, const char *text);
bool has_default_value(const setting *);
rn_status restore_default(pool *, setting *);

#endif
