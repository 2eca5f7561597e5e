/* Every kind of layer of the shipped models under the stand-in, and bfloat16 between them. */
#include "gpu.h"

SUITE(cuda_models);

#define TRAIN "runner train mixed.ini "

static void write_mixed_model(void)
{
    write_idx("train", 24, 3, 1);
    write_idx("val", 8, 3, 2);
    write_file("mixed.ini", "[config]\n"
                            "base = runner://models/blocks/mobilenetv3.ini, "
                            "runner://models/blocks/convnext.ini, "
                            "runner://models/blocks/transformer.ini\n"
                            "[data]\n"
                            "train = train-images-idx3-ubyte\n"
                            "val = val-images-idx3-ubyte\n"
                            "[model]\n"
                            "drop_path = 0.2\n"
                            "[model.backbone]\n"
                            "stem = conv out=8 kernel=3 stride=2 pad=1\n"
                            "mobile = mobile mid=16 se=hard_excite skip=add\n"
                            "next = convnext mlp=conv_mlp\n"
                            "patches = tokens\n"
                            "cls_token = tensor width=1x\n"
                            "tokens = concat from=cls_token with=patches axis=tokens\n"
                            "pos_embed = positions grid=3 prefix=1\n"
                            "blocks = transformer heads=1 repeat=2\n"
                            "norm = layernorm\n"
                            "[model.cls_head]\n"
                            "pool = pick first=0 count=1\n"
                            "head = linear out=classes\n"
                            "[train]\n"
                            "epochs = 2\n"
                            "batch = 8\n"
                            "lr = 0.01\n"
                            "[run]\n"
                            "threads = 1\n");
}

static double difference(const char *one, const char *other)
{
    return checkpoint_difference(text("%s/last.safetensors", one),
                                 text("%s/last.safetensors", other), true);
}

Test(cuda_models, it_conforms_in_bfloat16)
{
    need_cuda();
    assert_has(
        succeeds("runner check-plugin " STAND_IN "/cuda.so backend.cuda.precision=bfloat16").out,
        "ok    it matches the reference in attention\n");
}

Test(cuda_models, int8_layers_are_said_to_belong_on_the_processor)
{
    need_cuda();
    succeeds("runner train tiny.ini run.dir=run train.iters=2 && "
             "runner export run int8.safetensors --int8 --max-loss 100");
    const char *said =
        succeeds("runner predict int8.safetensors val-images-idx3-ubyte" IN_FLOAT32).err;

    cr_assert_eq(occurrences(said, "cannot run int8 layers"), 1, "%s", said);
    assert_lacks(said, "folded");
}

Test(cuda_models, no_layer_falls_back_to_the_host)
{
    need_cuda();
    write_mixed_model();
    succeeds(TRAIN "run.dir=cpu");
    assert_lacks(succeeds(TRAIN "run.dir=exact" IN_FLOAT32).err, "no kernel");
    assert_near(difference("exact", "cpu"), 0, 1e-4);
    assert_lacks(succeeds(TRAIN "run.dir=narrow" IN_BFLOAT16).err, "no kernel");
    cr_assert(difference("narrow", "cpu") > 1e-5 && difference("narrow", "cpu") < 0.01,
              "bfloat16 is off by %g", difference("narrow", "cpu"));
    /* Neither replaying calls nor recomputing activations changes a bit. */
    succeeds(TRAIN "run.dir=plain model.recompute=yes backend.cuda.graphs=no" IN_BFLOAT16);
    assert_near(difference("plain", "narrow"), 0, 0);
}

Test(cuda_models, only_hooks_and_the_head_get_float32)
{
    need_cuda();
    write_mixed_model();
    const char *rows =
        succeeds("runner bench mixed.ini --steps 1 hook.gpu_normalize.enabled=yes" IN_BFLOAT16
                 "| tr -s ' '")
            .out;

    assert_has(rows, "\nstem to bfloat16 ");
    assert_has(rows, "\nhead to float32 ");
    cr_assert_eq(occurrences(rows, " to "), 2);
    assert_lacks(rows, "detours");
}

/* Each lack has a slower way round, which is named and gives the same weights but for rounding. */
Test(cuda_models, what_a_library_refuses_is_done_another_way)
{
    const char *machine = "STAND_IN_BAD_ENGINES=1 STAND_IN_NO_CAPTURE=1 STAND_IN_NO_ALGORITHM=2 "
                          "STAND_IN_CUDNN=91400 ";

    need_cuda();
    write_mixed_model();
    succeeds(TRAIN "run.dir=cpu");
    succeeds("%s" TRAIN "run.dir=narrow" IN_BFLOAT16, machine);
    assert_near(difference("narrow", "cpu"), 0, 0.01);
    const char *detours = string(
        parse_json(succeeds("%s runner bench tiny.ini --steps 1 --json" ON_STAND_IN, machine).out),
        "detours");

    assert_has(detours, "an engine of cuDNN's failed to run");
    assert_has(detours, "cuBLASLt had no algorithm");
    assert_has(detours, "could not be captured");
}
