/* What plugins of every kind share: statuses, option schemas and the start of the descriptor.
 * These rules hold in all of runner's headers, except where a comment says otherwise.
 *
 * Ownership. Whoever allocates, frees. A pointer is borrowed until the call returns, and the host
 * copies the text that it keeps. A descriptor, and all that it points to, is constant.
 *
 * Errors. A call that fails records a reason and returns a status, and its results are then not
 * set. No exception, longjmp or exit may leave a plugin.
 *
 * Threads. The reason belongs to a thread, like errno: record it on the one that returns the
 * status. The header of each kind says which threads call a plugin.
 *
 * Versions. Within a major version nothing moves, goes or changes its meaning. A struct with a
 * size, and rn_hook, rn_reader and rn_instance, may grow at the end, where zero means the earlier
 * behaviour. Constants may gain fellows, so pass over a value that you do not know. The ABI is for
 * 64-bit targets, on which no struct has padding. */
#ifndef RUNNER_PLUGIN_H
#define RUNNER_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RN_ABI_MAGIC 0x524e5252u
#define RN_ABI_MAJOR 1u
#define RN_ABI_MINOR 1u

/* The oldest minor version of a host that a plugin will load on. Define it when compiling one that
 * cannot do without a later addition. */
#ifndef RN_ABI_NEEDED
#define RN_ABI_NEEDED 0u
#endif

/* The version that `runner --plugins` shows. Define it when compiling a plugin. */
#ifndef RN_PLUGIN_VERSION
#define RN_PLUGIN_VERSION "0"
#endif

#define RN_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#ifdef __cplusplus
#define RN_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define RN_EXPORT __attribute__((visibility("default")))
#endif

/* The values are also the program's exit statuses. */
typedef int32_t rn_status;
enum {
    RN_OK = 0,
    RN_FAILED = 1,       /* something went wrong while running */
    RN_INVALID = 2,      /* the command line or the config is at fault */
    RN_INTERRUPTED = 75, /* stopped on request, with a checkpoint saved; plugins never return it */
};

/* The levels of a message. None is a status, so that a mistaken `return RN_ERROR` still fails.
 * RN_DETAIL, from ABI 1.1 on, is for the log and not for the terminal. */
enum { RN_ERROR = 10, RN_WARNING = 11, RN_INFO = 12, RN_PROGRESS = 13, RN_DETAIL = 14 };

/* The plugin's own struct: zeroed, aligned as by malloc, and filled from its options. The host owns
 * it, and each use of the plugin has its own. */
#define rn_state(plugin) ((plugin)->state)

/* Record a reason, as printf would format it, and yield the status to return. */
#define rn_fail(plugin, ...) ((plugin)->host->explain(__VA_ARGS__), RN_FAILED)
#define rn_refuse(plugin, ...) ((plugin)->host->explain(__VA_ARGS__), RN_INVALID)

/* One line, from a hook or an instance. An RN_PROGRESS line is drawn over the previous one, and
 * only on a terminal. */
#define rn_log(plugin, level, ...) ((plugin)->host->log(plugin, level, __VA_ARGS__))

/* Return from the calling function unless `call` succeeds. */
#define RN_TRY(call) \
    do { \
        const rn_status rn_tried = (call); \
        if (rn_tried != RN_OK) \
            return rn_tried; \
    } while (0)

/* List options. Like text options, they stay valid until the plugin is destroyed. */
typedef struct rn_ints {
    const int64_t *items;
    int64_t count;
} rn_ints;

typedef struct rn_reals {
    const double *items;
    int64_t count;
} rn_reals;

typedef struct rn_texts {
    const char *const *items;
    int64_t count;
} rn_texts;

/* Each has a macro below, which names the type of its field. */
enum {
    RN_TYPE_BOOL = 1,
    RN_TYPE_INT = 2,
    RN_TYPE_REAL = 3,
    RN_TYPE_TEXT = 4,
    RN_TYPE_PATH = 5, /* made absolute */
    RN_TYPE_CHOICE = 6,
    RN_TYPE_INTS = 7,
    RN_TYPE_REALS = 8,
    RN_TYPE_TEXTS = 9,
    RN_TYPE_PATHS = 10,
    RN_TYPE_DEPRECATED = 11,
    RN_TYPE_RENAMED = 12,
};

/* An option's flags. */
enum {
    /* Counts in the section's `unit` option, or in iterations if it has none. Automatic scaling
     * stretches a duration that is in iterations. */
    RN_DURATION = 1,
    /* A run cannot be resumed with another value. */
    RN_FIXED = 2,
};

/* A key of the plugin's section, which the host parses and checks before the plugin is called.
 * An unset option is 0 if an integer, NaN if a real, and empty if a text or a list. */
typedef struct rn_option {
    const char *name;
    uint32_t type;
    uint32_t offset;     /* of the field in the plugin's struct */
    const char *initial; /* the default, as text; NULL: required; "": may stay unset */
    const char *help;
    const char *range;   /* numbers: an interval, such as "[0, 1)" or "[1, inf)" */
    const char *choices; /* RN_CHOICE: "epoch, iter"; the field receives the position */
    uint64_t flags;
} rn_option;

/* Zero, if the field has that type; else it does not compile. */
#ifdef __cplusplus
#define RN_CHECK_FIELD(ctype, owner, field) (0 * sizeof((ctype *)0 == &((owner *)0)->field))
#else
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define RN_CHECK_FIELD(ctype, owner, field) _Generic(&((owner *)0)->field, ctype * : 0)
#endif

#define RN_OPTION(kind, ctype, owner, field, ...) \
    { \
        .name = #field, .type = (kind), \
        .offset = offsetof(owner, field) + RN_CHECK_FIELD(ctype, owner, field), __VA_ARGS__ \
    }

/* Each takes (struct, field, default, help), then any of .range, .choices and .flags. */
#define RN_TYPED(kind, ctype, owner, field, text, ...) \
    RN_OPTION(kind, ctype, owner, field, .initial = (text), .help = __VA_ARGS__)
#define RN_BOOL(...) RN_TYPED(RN_TYPE_BOOL, bool, __VA_ARGS__)
#define RN_INT(...) RN_TYPED(RN_TYPE_INT, int64_t, __VA_ARGS__)
#define RN_REAL(...) RN_TYPED(RN_TYPE_REAL, double, __VA_ARGS__)
#define RN_TEXT(...) RN_TYPED(RN_TYPE_TEXT, const char *, __VA_ARGS__)
#define RN_PATH(...) RN_TYPED(RN_TYPE_PATH, const char *, __VA_ARGS__)
#define RN_CHOICE(...) RN_TYPED(RN_TYPE_CHOICE, int32_t, __VA_ARGS__)
#define RN_INTS(...) RN_TYPED(RN_TYPE_INTS, rn_ints, __VA_ARGS__)
#define RN_REALS(...) RN_TYPED(RN_TYPE_REALS, rn_reals, __VA_ARGS__)
#define RN_TEXTS(...) RN_TYPED(RN_TYPE_TEXTS, rn_texts, __VA_ARGS__)
#define RN_PATHS(...) RN_TYPED(RN_TYPE_PATHS, rn_texts, __VA_ARGS__)

/* clang-format off */
/* A key that is ignored, with a warning that gives `why`. */
#define RN_DEPRECATED(key, why) {.name = #key, .type = RN_TYPE_DEPRECATED, .help = (why)}
/* A key that is refused, with an error that names its successor. */
#define RN_RENAMED(key, successor) {.name = #key, .type = RN_TYPE_RENAMED, .help = #successor}
#define RN_OPTIONS_END {.name = NULL}
/* clang-format on */

/* Kinds from 256 up are private: they must come from the same build as the host. */
enum {
    RN_KIND_HOOK = 1,
    RN_KIND_READER = 2,
    /* From ABI 1.1 on. Each has a header of its name. */
    RN_KIND_LAYER = 3,
    RN_KIND_LOSS = 4,
    RN_KIND_OPTIMIZER = 5,
    RN_KIND_AUGMENT = 6,
    RN_KIND_SAMPLER = 7,
    RN_KIND_DATASET = 8,
};

/* Every descriptor starts with these fields, and there will never be more. A host refuses a
 * descriptor or an option that sets a field that it does not know. */
#define RN_DESCRIPTOR_FIELDS \
    uint32_t magic; \
    uint32_t size; \
    uint32_t abi_major; \
    uint32_t abi_minor; /* the oldest host that will do */ \
    uint32_t kind; \
    uint32_t option_size; \
    uint64_t state_size; \
    const char *name; /* in a module of one plugin, the file's name without ".so" */ \
    const char *version; \
    const char *summary; \
    const rn_option *options /* ends with RN_OPTIONS_END; or NULL */

typedef struct rn_descriptor {
    RN_DESCRIPTOR_FIELDS;
} rn_descriptor;

/* The initialiser of a descriptor of the type `type`. */
#define RN_DESCRIPTOR(type, its_kind, its_name, its_state_size, ...) \
    { \
        .magic = RN_ABI_MAGIC, .size = sizeof(type), .abi_major = RN_ABI_MAJOR, \
        .abi_minor = RN_ABI_NEEDED, .kind = (its_kind), .option_size = sizeof(rn_option), \
        .state_size = (its_state_size), .name = (its_name), .version = RN_PLUGIN_VERSION, \
        __VA_ARGS__ \
    }

/* A module exports its one descriptor as `rn_plugin`. If it is compiled with -DRN_MANY_PLUGINS, it
 * exports each as `rn_plugin_NAME` and may hold any number, whose names then have no '-'. */
#ifdef RN_MANY_PLUGINS
#define RN_JOIN(one, other) one##other
#define RN_NUMBERED(prefix, number) RN_JOIN(prefix, number)
#define RN_SYMBOL(name) RN_NUMBERED(rn_plugin_, __COUNTER__) __asm__("rn_plugin_" name)
#else
#define RN_SYMBOL(name) rn_plugin
#endif

#define RN_DESCRIBE(type, kind, name, ...) \
    RN_EXPORT const type RN_SYMBOL(name) = RN_DESCRIPTOR(type, kind, name, __VA_ARGS__)

#endif
