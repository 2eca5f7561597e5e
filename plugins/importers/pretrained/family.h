/* A family is a file in some pack's configs/families. It says which of a library's architectures
 * we have, what their configs must hold, and what their layers and tensors are called here. */
#ifndef RUNNER_PRETRAINED_FAMILY_H
#define RUNNER_PRETRAINED_FAMILY_H

#include "call.h"

typedef struct family {
    const char *file;
    const char *architecture;
    json_t *sections; /* {section: {key: text}}, laid over those of the architecture's config */
    json_t *facts;    /* what {NAME} stands for in those texts */
} family;

/* Refuses an architecture that no family has, and lists those of the library that some has. */
rn_status find_family(call *, const char *library, const char *architecture, family *);

static inline json_t *section_of(const family *self, const char *name)
{
    return json_object_get(self->sections, name);
}

/* A key of [family], or "". */
static inline const char *family_key(const family *self, const char *key)
{
    return text_at(section_of(self, "family"), key);
}

/* Refuses a config that the family cannot stand for. `kept` receives the keys that matter to it,
 * with their defaults. */
rn_status check_config(call *, const family *, const json_t *config, json_t *kept);

/* A section with its values parsed. It is empty if the family has none of that name. */
rn_status values_of(call *, const family *, const char *section, json_t **values);

/* The [model.NAME] and [block.NAME] sections, as {section: {name: line}}. */
rn_status layers_of(call *, const family *, bool has_head, json_t **layers);

#endif
