/* An input is a repository's config.json, and perhaps its preprocessor_config.json. The model that
 * they describe is planned, and opened as `runner predict` opens it. A run's config must then give
 * the same model without the repository. */
#include "fuzz.h"

#include "plugins/formats/safetensors/safetensors.h"

#include <runner/private/importer.h>

#include <stdlib.h>
#include <unistd.h>

#define PREPROCESSOR "repository/preprocessor_config.json"
#define SIZES \
    "'hidden_size': 8, 'num_hidden_layers': 1, 'num_attention_heads': 2, 'patch_size': 3, " \
    "'image_size': 6"

enum { MOST_CLASSES_OPENED = 1000 };

static const config *known;

/* The seeds are written with ' for ". */
static input as_json(pool *pool, const char *text)
{
    char *json = pool_format(pool, "%s", text);

    for (char *c = json; c && (c = strchr(c, '\''));)
        *c = '"';
    return text_input(json);
}

static void prepare(void)
{
    static const char *const seeds[] = {
        "{'architecture': 'resnet18', 'num_classes': 3, 'label_names': ['a', 'a', ''], "
        "'global_pool': 'avg', 'pretrained_cfg': {'input_size': [3, 32, 32], 'crop_pct': 0.95, "
        "'interpolation': 'bicubic', 'crop_mode': 'center', 'mean': [0.4, 0.5, 0.6], 'std': 0.25, "
        "'first_conv': 'a;b #c', 'fixed_input_size': false}}",
        "{'architecture': 'resnet18', 'num_classes': 0, 'model_args': {}, 'labels': {'0': 'a'}, "
        "'input_size': [1, 8, 6], 'crop_mode': 'squash', 'crop_pct': 1, 'mean': [0], 'std': [1]}",
        "{'model_type': 'vit', 'architectures': ['ViTForImageClassification'], 'qkv_bias': true, "
        "'id2label': {'1': 'b', '0': 'a'}, 'intermediate_size': 12, " SIZES "}" NEXT_PART
        "{'size': {'height': 6, 'width': 6}, 'do_rescale': false, 'do_normalize': false}",
        "{'model_type': 'vit', 'hidden_act': 'gelu', 'num_channels': 1, " SIZES "}",
        "{'model_type': 'dinov2', 'architectures': ['Dinov2Model'], 'mlp_ratio': 2.5, "
        "'layer_norm_eps': 1e-06, " SIZES "}" NEXT_PART
        "{'image_processor_type': 'BitImageProcessor', 'size': {'shortest_edge': 8}, 'resample': "
        "3, "
        "'do_center_crop': true, 'crop_size': {'height': 6, 'width': 6}, 'do_pad': null, "
        "'rescale_factor': 0.004, 'image_mean': [0.1, 0.2, 0.4], 'image_std': 0.2}",
        "{'model_type': 'resnet', 'architectures': ['ResNetForImageClassification'], "
        "'depths': [1, 1, 1, 1], 'layer_type': 'basic', 'hidden_sizes': [64, 128, 256, "
        "512]}" NEXT_PART
        "{'feature_extractor_type': 'ConvNextFeatureExtractor', 'size': 32, 'crop_pct': 0.875}",
    };
    static const char no_tensors[] = "\10\0\0\0\0\0\0\0{}      ";
    config *plugins = lasting_config("[backend.reference]\n");

    known = plugins;
    setenv("HF_HUB_OFFLINE", "1", true);
    MUST(make_folders("repository"));
    put_file("repository/model.safetensors", (input){no_tensors, sizeof no_tensors - 1});
    for (size_t i = 0; i < COUNT(seeds); i++)
        add_seed(as_json(&plugins->pool, seeds[i]));
    add_bad_seed(as_json(&plugins->pool, "{'model_type': 'vit', 'hidden_size': '8 bias=no'}"),
                 "expected a number or a word for hidden_size");
}

/* A million classes are within the limit, and take seconds under the sanitizers. */
static bool has_many_classes(input text)
{
    json_t *config = json_loadb(text.data, text.size, 0, NULL);
    const json_t *inner = json_object_get(config, "pretrained_cfg");
    const double count = MAX(json_number_value(json_object_get(config, "num_classes")),
                             json_number_value(json_object_get(inner, "num_classes")));

    json_decref(config);
    return count > MOST_CLASSES_OPENED && count <= 1e6;
}

static void check_classes(const char *metadata)
{
    json_t *classes = json_loads(metadata, 0, NULL), *seen = json_object(), *name;
    size_t i;

    CHECK(json_is_array(classes));
    json_array_foreach(classes, i, name) {
        CHECK(json_string_length(name));
        CHECK(json_object_set(seen, json_string_value(name), name) == 0);
    }
    CHECK(json_object_size(seen) == json_array_size(classes));
    json_decref(seen);
    json_decref(classes);
}

static bool opens_as_model(config *config)
{
    const rn_importer_host *importer;
    safetensors file;

    MUST(importer_open(config, &importer));
    const bool taken = accepted(importer->calls->open(importer, "repository", false, &file));

    if (taken)
        check_classes(safetensors_metadata(&file, "classes"));
    safetensors_close(&file);
    return taken;
}

static void check_round_trip(config *loaded)
{
    config again = config_knowing(known);
    const char *first, *second;

    MUST(config_dump(loaded, 0, &first));
    CHECK(rename("repository", "gone") == 0);
    MUST(config_load(&again, &(config_request){.path = "dump", .text = first}));
    MUST(config_dump(&again, 0, &second));
    CHECK(same(second, first) && rename("gone", "repository") == 0);
    config_free(&again);
}

static bool feed_repository(pool *scratch, input given)
{
    const config_request request = {
        .path = "job",
        .text = "[run]\nbackend = reference\nthreads = 1\n[model]\npretrained = repository\n"};
    const input main_file = next_part(&given);
    config config = config_knowing(known);

    (void)scratch;
    put_file("repository/config.json", main_file);
    unlink(PREPROCESSOR);
    if (given.size)
        put_file(PREPROCESSOR, given);
    bool taken = accepted(config_load(&config, &request));

    if (taken) {
        check_round_trip(&config);
        taken = has_many_classes(main_file) || opens_as_model(&config);
        taken &= try_network(&config);
    }
    config_free(&config);
    return taken;
}

const harness repository_harness = {
    "repository", prepare, feed_repository,
    NEXT_PART "|null|true|false|[]|{}|\"in\"|\"classes\"|0.5|384|4096|\\n|\\u0000|;|#|{grid}|"
              "\"size\": 6, |\"longest_edge\": 8, |\"do_resize\": false, |\"id2label\": {}, |"
              "\"default_to_square\": true, |bottleneck|vit_tiny_patch32_224|convnext_atto",
    .quick_rounds = 300};
