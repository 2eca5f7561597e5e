/* `runner export`. Whether other programs agree with the files is for tests/parity/export.py. */
#include "pictures.h"

#include <unistd.h>

SUITE(export);

#define TRAIN "runner train tiny.ini run.threads=1 train.iters=3 "
#define EXPORT "runner export run/last.safetensors run.threads=1 "

/* The file in protobuf's text form, with each run of blanks made one. */
static const char *decoded(const char *path)
{
    return succeeds(PROTOC " -I \"$SOURCE/plugins/models/graph/onnx\" --decode=onnx.Model "
                           "onnx.proto <%s >decoded && tr -s ' \\n' ' ' <decoded",
                    path)
        .out;
}

static bool holds(const char *path, floats values)
{
    size_t size;
    const char *bytes = read_bytes(path, &size);

    return memmem(bytes, size, values.values, values.count * sizeof(float));
}

Test(export, onnx_has_the_weights_a_free_batch_axis_and_the_metadata)
{
    succeeds(TRAIN "run.dir=run 'data.classes=a, b\"b, <c>' data.resize=pad data.size=8x6");
    succeeds(EXPORT "model.onnx");
    const char *model = decoded("model.onnx");

    assert_has(model, "name: \"pixels\" type { tensor_type { elem_type: FLOAT shape { dim { "
                      "dim_param: \"batch\" } dim { dim_value: 1 } dim { dim_value: 8 } dim { "
                      "dim_value: 6 } }");
    assert_has(model, "name: \"scores\" type { tensor_type { elem_type: FLOAT shape { dim { "
                      "dim_param: \"batch\" } dim { dim_value: 3 } }");
    assert_has(model, "key: \"classes\" value: \"[\\\"a\\\", \\\"b\\\\\\\"b\\\", \\\"<c>\\\"]\"");
    assert_has(model, "\\\"resize\\\": \\\"pad\\\"");
    assert_lacks(model, "\\\"mean\\\"");
    cr_assert(holds("model.onnx", read_tensor("run/last.safetensors", "conv1.weight")));
    cr_assert(holds("model.onnx", read_tensor("run/last.safetensors", "bn1.running_var")));
}

Test(export, onnx_normalises_as_gpu_normalize_did)
{
    succeeds(TRAIN "run.dir=run hook.gpu_normalize.mean=77.25 hook.gpu_normalize.std=33.75");
    succeeds(EXPORT "model.onnx");
    cr_assert(holds("model.onnx", (floats){&(float){77.25f}, 1}));
    cr_assert(holds("model.onnx", (floats){&(float){33.75f}, 1}));
    cr_assert_eq(occurrences(decoded("model.onnx"), "op_type: \"Div\""), 1);
}

static const char every_layer[] = "[run]\nthreads = 1\n"
                                  "[data]\ntrain = clips\nsize = 8\nframes = 4\n"
                                  "[train]\niters = 1\nbatch = 2\n"
                                  "[model.backbone]\n"
                                  "a = conv out=4 kernel=3x3x3 pad=1\n"
                                  "b = batchnorm\n"
                                  "c = relu\n"
                                  "d = shift div=4\n"
                                  "e = add with=a\n"
                                  "f = stage width=4 blocks=1\n"
                                  "g = maxpool kernel=2x2x2\n"
                                  "h = avgpool per_frame=yes\n"
                                  "h1 = sigmoid\n"
                                  "h2 = multiply with=g\n"
                                  "h3 = layernorm\n"
                                  "h4 = gelu\n"
                                  "h5 = silu\n"
                                  "h6 = hardswish\n"
                                  "h7 = hardsigmoid\n"
                                  "h8 = tanh\n"
                                  "h9 = scale\n"
                                  "t1 = tokens\n"
                                  "t2 = tensor\n"
                                  "t3 = concat with=t1 axis=tokens\n"
                                  "t4 = positions grid=3 prefix=1\n"
                                  "t5 = linear out=3x\n"
                                  "t6 = attention heads=2\n"
                                  "t7 = droppath rate=0.1\n"
                                  "t8 = pick count=1\n"
                                  "i = flatten per_frame=yes\n"
                                  "j = dropout rate=0.5\n"
                                  "k = linear out=classes\n"
                                  "l = consensus\n";

Test(export, onnx_covers_every_layer_type)
{
    const json_t *plugin = parse_json(succeeds("runner --plugins graph --json").out);
    const json_t *types = json_object_get(plugin, "layers");

    for (int i = 0; i < 8; i++)
        write_picture(text("clips/%c/clip/%d.png", "ab"[i % 2], i), noise_picture(8, 8, 3, i));
    write_file("every.ini", every_layer);
    succeeds("runner train every.ini run.dir=run && " EXPORT "model.onnx");
    /* A type that is newer than that model is tried too, if it needs no options. */
    cr_assert_geq(json_array_size(types), 12);
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *type = string(json_array_get(types, i), "name");

        if (!strstr(every_layer, text("= %s", type)) &&
            shell("runner train every.ini run.dir=%s model.backbone.c=%s", type, type).status == 0)
            succeeds("runner export %s %s.onnx", type, type);
    }
    assert_has(decoded("model.onnx"), "\\\"frames\\\": 4, \\\"sampling\\\": \\\"segments\\\"");
}

Test(export, what_has_no_onnx_form_is_refused)
{
    succeeds(TRAIN "run.dir=run");
    fails(2, "cannot be exported to ONNX", EXPORT "model.onnx hook.gpu_normalize.enabled=yes");
    cr_assert(!exists("model.onnx"));
}

Test(export, weights_are_those_that_predict_uses_and_start_a_run)
{
    succeeds(TRAIN "run.dir=run hook.ema.enabled=yes");
    succeeds(EXPORT "weights.safetensors");
    const char *listed = succeeds("runner inspect weights.safetensors --json").out;

    assert_has(listed, "\"kind\": \"weights\"");
    assert_has(listed, "\"name\": \"bn1.num_batches_tracked\", \"dtype\": \"I64\", \"shape\": []");
    assert_lacks(listed, "/");
    cr_assert_eq(checkpoint_difference("weights.safetensors", "run/last.safetensors", true), 0);
    assert_same(succeeds("runner test tiny.ini --json --weights weights.safetensors").out,
                succeeds("runner test tiny.ini --json --weights run/last.safetensors").out);
    assert_has(succeeds(TRAIN "run.dir=next model.init=weights.safetensors").err,
               "loaded 7 tensors");
    fails(2, "holds weights alone", "runner export $SOURCE/tests/fixtures/init.safetensors a.onnx");
}

Test(export, never_replaces_a_checkpoint)
{
    succeeds(TRAIN "run.dir=run && cp -r run before && ln -s run/last.safetensors link.onnx");
    fails(2, "is a checkpoint", EXPORT "run/../run/last.safetensors");
    fails(2, "is a checkpoint", EXPORT "run/best.safetensors");
    fails(2, "is a checkpoint", EXPORT "link.onnx");
    succeeds("diff -r run before");
}

Test(export, leaves_a_write_in_progress_alone_and_removes_a_dead_one)
{
    succeeds(TRAIN "run.dir=run && cd run && echo saving >.runner-partial-0 && "
                   "touch .runner-partial-5 && flock .runner-partial-0 "
                   "runner export last.safetensors model.onnx");
    assert_same(succeeds("cd run; ls -A | grep partial; cat .runner-partial-0").out,
                ".runner-partial-0\nsaving\n");
}

Test(export, several_at_once_do_not_mix)
{
    succeeds(TRAIN "run.dir=run && mkdir out && " EXPORT "alone.onnx");
    succeeds("for name in a a a b c d; do echo out/$name.onnx; done | xargs -P6 -n1 " EXPORT);
    assert_same(
        succeeds("cd out; for file in $(ls -A); do cmp $file ../alone.onnx && echo $file; done")
            .out,
        "a.onnx\nb.onnx\nc.onnx\nd.onnx\n");
}

Test(export, a_failed_write_leaves_the_old_file)
{
    succeeds(TRAIN "run.dir=run && mkdir out && " EXPORT "out/model.onnx && cp out/* old");
    fails(1, "cannot write out/model.onnx: File too large",
          "trap '' XFSZ; ulimit -f 1; " EXPORT "out/model.onnx");
    assert_same(succeeds("ls -A out; cmp old out/model.onnx").out, "model.onnx\n");
    fails(1, "cannot write nowhere/model.onnx", EXPORT "nowhere/model.onnx");
    fails(2, "ends in .onnx or .safetensors", EXPORT "model.pt");
}

Test(export, a_model_past_two_gibibytes_is_refused_unread)
{
    static const char header[] = "{\"fc.weight\": {\"dtype\": \"F32\", \"shape\": [1024, 524288], "
                                 "\"data_offsets\": [0, 2147483648]}}";
    struct {
        uint64_t length;
        char header[sizeof header];
    } start = {.length = sizeof header - 1};

    memcpy(start.header, header, sizeof header);
    write_bytes("huge.safetensors", &start, sizeof start.length + start.length);
    cr_assert_eq(truncate("huge.safetensors", (off_t)sizeof start + ((off_t)1 << 31)), 0);
    fails(2, "holds less than 2048 MiB", "runner export huge.safetensors model.onnx");
}
