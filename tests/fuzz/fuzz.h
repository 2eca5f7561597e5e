/* Harnesses, each of which feeds any bytes to one parser and checks what must hold of the result.
 * libfuzzer.c drives them for minutes, and quick.c for a moment. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "core/base/files.h"
#include "core/feed/source.h"
#include "plugins/sources/vision/vision.h"

typedef struct input {
    const char *data;
    size_t size;
} input;

typedef struct harness {
    const char *name;
    void (*prepare)(void);              /* fills the working directory, then adds the seeds */
    bool (*feed)(pool *scratch, input); /* whether the parser took it */
    const char *words;                  /* worth splicing in; set apart by '|' */
    int quick_rounds;
} harness;

extern const harness config_harness, layers_harness, blocks_harness, repository_harness,
    list_harness, dataset_harness, idx_harness, safetensors_harness, state_harness;

/* ---- For drivers ---- */

typedef VECTOR(input) inputs;

typedef struct material {
    inputs seeds, words;
} material;

/* NULL past the last. */
const harness *harness_at(size_t position);
/* Prepares a harness in a new scratch folder, which is the working directory from then on. */
material begin(const harness *);
bool try_input(input);
void end(void);

/* ---- For harnesses ---- */

_Noreturn void broken(const char *property, const char *file, int line);

/* Aborts, which is what a fuzzer looks for. */
#define CHECK(property) ((property) ? (void)0 : broken(#property, __FILE__, __LINE__))
#define MUST(call) CHECK((call) == RN_OK)

/* Whether the status is RN_OK. Any other must come with a reason. */
bool accepted(rn_status);

/* The parser must take a seed, and turn a bad one down with `message` in its reason. */
void add_seed(input);
void add_bad_seed(input, const char *message);
input text_input(const char *);
input file_input(pool *, const char *path);
void put_file(const char *path, input);
void remove_folder(const char *path);

/* One input may stand for several files. */
#define NEXT_PART "\n--\n"
input next_part(input *rest);
input joined(pool *, input, const char *between, input);

/* A string of the input, changed so that no path in it leads out of the scratch folder. */
char *confined(pool *, input);

/* Loaded from text; it lasts as long as the process. */
config *lasting_config(const char *text);
/* Those of such a config, of which none is loaded yet. */
readers *lasting_readers(const char *text);
/* Lets the copy of the store that this program links read files. */
void prepare_store(void);
/* An empty config that starts with the plugins of a lasting one, to spare the search for them. */
config config_knowing(const config *);
/* layers.c: plans the config's model for a tiny input, and takes a step if the model is small. */
bool try_network(config *);

#endif
