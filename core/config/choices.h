/* Settles which module each name in a config means, and records that in the config.
 *
 * A pack's module is written back as PACK/NAME. A bundled one keeps its plain name, so that a
 * resume sees no change in it. run.plugins lists what every plain name turned out to mean. */
#ifndef RUNNER_CHOICES_H
#define RUNNER_CHOICES_H

#include "core/config/config.h"

typedef struct choice_settings {
    rn_texts plugins;
} choice_settings;

extern const rn_option choice_options[]; /* of [run] */

/* Takes in run.plugins: the config's own, then that of the run in run.dir, if there is one. */
rn_status read_choices(config *);
/* For the keys that name plugins. It fills in config->named. */
rn_status choose_named_plugins(config *);
const rn_plugin_key *key_for_kind(const config *, uint32_t kind); /* the first, or NULL */
bool is_block_or_built_in(const config *, const char *type);
/* For a line of the model or of a block, whose first word may be a plugin. */
rn_status choose_layer(config *, entry *line);
/* model.type, which is needed before [model] can be read. */
rn_status choose_engine(config *, const char **name);

/* `type` comes as written at `from`, and leaves as the name that loads the same module again.
 * `recorded` is what the resolved config should say. */
rn_status choose_hook(config *, const section *, origin from, const char **type,
                      const char **recorded);
/* The module that takes its options from a section such as [reader.NAME]. */
rn_status choose_for_section(config *, uint32_t kind, const section *, const char **type);

#endif
