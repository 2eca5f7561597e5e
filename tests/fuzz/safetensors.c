/* An input is a whole file; or, if it starts with '{', a header and the data that follows it, so
 * that the header can change its length. Every tensor must lie within the file and survive being
 * written again, and the config that a checkpoint yields must name no path. */
#include "fuzz.h"

#include "plugins/stores/run_folder/model_file.h"

#define FILE_NAME "in.safetensors"
#define BYTES(name, shape, offsets) \
    "\"" name "\":{\"dtype\":\"U8\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

static const config *known;

static void add_checkpoint_seeds(pool *pool)
{
    named_view weight = {.name = "fc.weight", .view = rn_vector((float[]){1, 2}, RN_F32, 2)};
    json_t *notes = json_pack(
        "{ss ss ss ss ss}", "runner.version", CHECKPOINT_VERSION, "runner.progress",
        "{\"iter\":1,\"link\":true}", "runner.classes", "[\"a\",\"b\"]", "runner.preprocessing",
        "{\"size\":[8,6],\"resize\":\"pad\",\"mean\":[0.5]}", "runner.config",
        "[run]\nplugin_path = x\n[model]\ntype = graph\n[model.cls_head]\n"
        "fc = head\n[block.head]\nx = linear out=classes\n[train]\nloss = focal\n"
        "[loss.focal]\ngamma = 1\n[hook.tta]\ntype = tta\nflip = yes\n");
    uint64_t size;

    MUST(safetensors_write(FILE_NAME, NULL, (named_views){&weight, 1, 1}, notes));
    json_decref(notes);
    const input whole = file_input(pool, FILE_NAME);

    add_seed(whole);
    memcpy(&size, whole.data, sizeof size);
    add_seed(
        joined(pool, (input){whole.data + sizeof size, size}, NEXT_PART, text_input("8 bytes.")));
}

static void prepare(void)
{
    pool pool = {0};

    prepare_store();
    known = lasting_config("[hook.tta]\n[train]\nloss = focal\n");
    add_checkpoint_seeds(&pool);
    add_seed(text_input("{\"a1\":{\"dtype\":\"BF16\",\"shape\":[2,1,3],\"data_offsets\":[0,12]},"
                        "\"a01\":{\"dtype\":\"I64\",\"shape\":[],\"data_offsets\":[12,20]},"
                        "\"b\":{\"dtype\":\"U8\",\"shape\":[4,0],\"data_offsets\":[20,20]},"
                        "\"__metadata__\":{\"format\":\"pt\"}}" NEXT_PART "twenty bytes of data"));
    add_seed(text_input("{" BYTES("a", "1125899906842624,0", "0,0") "}"));
    add_bad_seed(text_input("{" BYTES("a", "1.5", "0,0") "}"), "shape does not match");
    add_bad_seed(text_input("{" BYTES("a", "0", "0,0") "," BYTES("a", "0", "0,0") "}"),
                 "duplicate");
    add_bad_seed(
        text_input("{" BYTES("a", "2", "0,2") "," BYTES("b", "2", "0,2") "}" NEXT_PART "xy"),
        "its tensors overlap");
    pool_free(&pool);
}

static input framed(pool *pool, input data)
{
    const input header = next_part(&data);
    const uint64_t size = header.size;

    return joined(pool, (input){(const char *)&size, sizeof size}, "",
                  joined(pool, header, "", data));
}

/* A sanitizer does not see a read past the end of a mapped file. */
static void check_tensors(pool *scratch, const safetensors *file)
{
    size_t total = 0;

    EACH(tensor, file->tensors) {
        const rn_tensor *view = &tensor->view;
        const size_t start = (size_t)((const char *)view->data - file->bytes);
        const rn_tensor numbers =
            rn_array(NEW(scratch, rn_elements(view), double), RN_F64, view->rank, view->shape);

        MUST(check_tensor(view));
        CHECK(start >= file->header_size && start + tensor_bytes(view) <= file->size);
        CHECK((total += tensor_bytes(view)) <= file->size);
        CHECK(safetensors_find(file, tensor->name) == view);
        MUST(copy_tensor(NULL, &numbers, view));
    }
}

static void check_round_trip(pool *scratch, const safetensors *file)
{
    const size_t count = file->tensors.count;
    named_view *views = NEW(scratch, count, named_view);
    json_t *no_notes = json_object();
    safetensors again;

    for (size_t i = 0; i < count; i++) {
        views[i] = file->tensors.items[i];
        views[i].any_value = true;
    }
    MUST(safetensors_write("out.safetensors", NULL, (named_views){views, count, count}, no_notes));
    MUST(safetensors_open(&again, "out.safetensors"));
    MUST(safetensors_verify(&again));
    CHECK(again.tensors.count == count);
    EACH(tensor, file->tensors) {
        const rn_tensor *copy = safetensors_find(&again, tensor->name);

        CHECK(copy && copy->dtype == tensor->view.dtype && same_shape(copy, &tensor->view));
        CHECK(memcmp(copy->data, tensor->view.data, tensor_bytes(copy)) == 0);
    }
    safetensors_close(&again);
    json_decref(no_notes);
}

static void check_config(pool *scratch, const char *text)
{
    char *lines = pool_format(scratch, "%s", text);
    config config = config_knowing(known);

    for (const char *line; (line = next_line(&lines));)
        CHECK(*line != '[' || position_in("[model], [data], [run], [train]", line) >= 0 ||
              holds_layers(line + 1) || after_prefix(line, "[hook.") ||
              after_prefix(line, "[loss."));
    if (accepted(config_load(&config, &(config_request){.path = FILE_NAME, .text = text})))
        CHECK(!config.run.plugin_path.count && !*config.model.init &&
              !*((data_settings *)config.source.state)->train);
    config_free(&config);
}

static bool feed_safetensors(pool *scratch, input given)
{
    checkpoint loaded;
    const char *text;

    put_file(FILE_NAME, given.size && *given.data == '{' ? framed(scratch, given) : given);
    const bool taken = accepted(checkpoint_peek(&loaded, FILE_NAME));

    if (taken) {
        accepted(safetensors_verify(&loaded.file));
        check_tensors(scratch, &loaded.file);
        if (accepted(model_as_config(&loaded, true, &text)))
            check_config(scratch, text);
        else
            check_round_trip(scratch, &loaded.file);
    } else
        CHECK(strstr(reason(), FILE_NAME));
    checkpoint_close(&loaded);
    return taken;
}

const harness safetensors_harness = {
    "safetensors", prepare, feed_safetensors,
    "U8|I32|I64|F32|F64|F16|BF16|,0|,1|1099511627776|1.5|null|[]|{}|\\n|\\r|\\\"|\\u0000|[model.|"
    "__metadata__|runner.checksum|\"t\":{\"dtype\":\"F16\",\"shape\":[1],\"data_offsets\":[0,2]},",
    .quick_rounds = 1000};
