#include "repositories.h"

#include "pictures.h"

#include <runner/random.h>

#include <stdio.h>
#include <stdlib.h>

#define COMMIT "0123456789012345678901234567890123456789"

void enter_offline(void)
{
    enter_sandbox();
    setenv("HF_HUB_OFFLINE", "1", true);
    setenv("HF_HUB_CACHE", "cache", true);
    write_photos("set", "abc", 2, 1);
    write_file("job.ini", "[data]\ntrain = set\n[train]\niters = 2\nbatch = 4\n");
}

void change_json(const char *path, const char *changes)
{
    json_t *content = parse_json(exists(path) ? read_file(path) : "{}");
    char *quoted = text("%s", changes);

    for (char *c = quoted; (c = strchr(c, '\''));)
        *c = '"';
    json_object_update_recursive(content, parse_json(quoted));
    cr_assert_eq(json_dump_file(content, path, 0), 0);
}

void publish(const char *folder, const char *owner, const char *name)
{
    succeeds("to=cache/models--%s--%s; mkdir -p $to/refs $to/snapshots && printf " COMMIT
             " >$to/refs/main && cp -r %s $to/snapshots/" COMMIT,
             owner, name, folder);
}

const char *tensors_in(const char *path)
{
    json_t *header = parse_json(read_file(path) + sizeof(uint64_t)), *tensor;
    const char *name;

    json_object_del(header, "__metadata__");
    json_object_foreach(header, name, tensor)
        json_object_del(tensor, "data_offsets");
    cr_assert_eq(json_dump_file(header, "tensors", JSON_SORT_KEYS), 0);
    return read_file("tensors");
}

/* ---- Weights ---- */

typedef struct weights {
    json_t *header;
    FILE *data;
    rn_random random;
} weights;

static weights begin_weights(void)
{
    return (weights){parse_json("{}"), fopen("data", "w"), rn_random_for(1, "weights", 0, 0)};
}

static void add_tensor(weights *self, const char *name, const char *sides)
{
    json_t *shape = parse_json(text("[%s]", sides)), *side;
    const long start = ftell(self->data);
    json_int_t count = 1;
    size_t axis;

    json_array_foreach(shape, axis, side)
        count *= json_integer_value(side);
    while (count--)
        fwrite(&(float){(float)rn_uniform(&self->random, -0.5, 0.5)}, sizeof(float), 1, self->data);
    json_object_set_new(self->header, name,
                        json_pack("{ss sO s[ii]}", "dtype", "F32", "shape", shape, "data_offsets",
                                  (int)start, (int)ftell(self->data)));
}

/* Each of `layers`, such as "fc 3,8", has a weight of that shape and a bias. */
static void add_layers(weights *self, const char *prefix, const char *layers)
{
    char *rest = text("%s", layers);

    while (rest) {
        const char *name = strsep(&rest, " "), *sides = strsep(&rest, " ");

        add_tensor(self, text("%s%s.weight", prefix, name), sides);
        add_tensor(self, text("%s%s.bias", prefix, name),
                   text("%.*s", (int)strcspn(sides, ","), sides));
    }
}

static void end_weights(weights *self, const char *folder)
{
    const uint64_t length = json_dumpb(self->header, NULL, 0, 0);

    fclose(self->data);
    write_bytes("length", &length, sizeof length);
    json_dump_file(self->header, "header", 0);
    succeeds("mkdir -p %s; cat length header data >%s/model.safetensors", folder, folder);
}

/* ---- Repositories ---- */

#define TRANSFORMER_SIZES \
    "'hidden_size': 8, 'num_hidden_layers': 1, 'num_attention_heads': 2, 'patch_size': 4"

/* What ViT and DINOv2 have in common. */
static weights begin_transformer(const char *prefix, int positions)
{
    weights self = begin_weights();

    add_tensor(&self, text("%sembeddings.cls_token", prefix), "1,1,8");
    add_tensor(&self, text("%sembeddings.position_embeddings", prefix), text("1,%d,8", positions));
    add_layers(&self, prefix, "embeddings.patch_embeddings.projection 8,3,4,4 layernorm 8");
    add_layers(&self, text("%sencoder.layer.0.attention.", prefix),
               "attention.query 8,8 attention.key 8,8 attention.value 8,8 output.dense 8,8");
    return self;
}

void write_vit(void)
{
    weights self = begin_transformer("vit.", 5);

    add_layers(&self, "vit.encoder.layer.0.",
               "layernorm_before 8 layernorm_after 8 intermediate.dense 12,8 output.dense 8,12");
    add_layers(&self, "", "classifier 3,8");
    end_weights(&self, "vit");
    change_json("vit/config.json",
                "{'model_type': 'vit', 'architectures': ['ViTForImageClassification'], "
                "'id2label': {'2': 'crane', '0': 'cat', '1': 'crane'}, 'image_size': 8, "
                "'intermediate_size': 12, 'hidden_act': 'gelu', " TRANSFORMER_SIZES "}");
    change_json("vit/preprocessor_config.json", "{'size': 8}");
}

void write_dinov2(void)
{
    weights self = begin_transformer("", 10);

    add_tensor(&self, "embeddings.mask_token", "1,8");
    add_tensor(&self, "encoder.layer.0.layer_scale1.lambda1", "8");
    add_tensor(&self, "encoder.layer.0.layer_scale2.lambda1", "8");
    add_layers(&self, "encoder.layer.0.", "norm1 8 norm2 8 mlp.fc1 16,8 mlp.fc2 8,16");
    end_weights(&self, "dinov2");
    change_json("dinov2/config.json", "{'model_type': 'dinov2', 'architectures': ['Dinov2Model'], "
                                      "'image_size': 12, 'mlp_ratio': 2, " TRANSFORMER_SIZES "}");
    change_json("dinov2/preprocessor_config.json",
                "{'image_processor_type': 'BitImageProcessor', 'size': {'shortest_edge': 10}, "
                "'crop_size': {'height': 8, 'width': 8}, 'image_mean': [0.1, 0.2, 0.4], "
                "'image_std': 0.2}");
}

void write_pebble(int classes)
{
    weights self = begin_weights();

    add_layers(&self, "", text("stem 4,3,3,3 fc %d,4", classes));
    end_weights(&self, "pebble");
    change_json("pebble/config.json",
                text("{'architecture': 'pebble', 'num_classes': %d, 'pretrained_cfg': "
                     "{'input_size': [3, 8, 8], 'crop_pct': 1.0}}",
                     classes));
    succeeds("mkdir -p packs/stones/configs/families");
    write_file("packs/stones/configs/pebble.ini",
               "[model.backbone]\nstem = conv out={width} kernel=3\n"
               "[model.cls_head]\npool = avgpool\nflat = flatten\nfc = linear out=classes\n");
    write_file("packs/stones/configs/families/pebbles.ini",
               "[config]\nbase = runner://families/common/timm.ini\n"
               "[architectures]\npebble = stones://pebble.ini width=4\n");
    setenv("RUNNER_PLUGIN_PATH", "packs", true);
}
