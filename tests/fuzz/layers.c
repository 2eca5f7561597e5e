/* An input is the lines of [model.backbone], and may go on to other sections. The model is defined,
 * built and planned; if it is small, it then takes a step. One harness starts from lines of each
 * layer type, and the other from blocks. */
#include "fuzz.h"

#include "core/run/network.h"

#define HEAD "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n"

enum { CLASSES = 3, BATCH = 2, SIDE = 6, CHANNELS = 2, FRAMES = 3 };
enum { SMALL_BYTES = 1 << 16, SMALL_FLOPS = 1 << 17 };

static const config *known;

static config *load_plugins(void)
{
    config *plugins = lasting_config("[backend.reference]\n");
    const module *graph;

    MUST(require_module(&plugins->registry, RN_KIND_MODEL, "graph", &graph));
    known = plugins;
    return plugins;
}

static void prepare_layers(void)
{
    static const char *const seeds[] = {
        "c = conv out=4 kernel=3x2 pad=1, 1 stride=2 groups=2 bias=no init=kaiming\n"
        "b = batchnorm eps=0.1 momentum=0.5 scale=2\nr = relu\np = maxpool kernel=2 pad=1\n" HEAD,
        "a = relu from=input\nb = none\nc = dropout rate=0.2\nd = add with=a from=c\n"
        "e = avgpool kernel=3 stride=1\nf = flatten\ng = linear out=3 std=0.1\n",
        "s = stage width=2 blocks=2 stride=2 zero_init=yes\np = avgpool\n" HEAD
        "[model]\nfreeze = s.0\nlr_factors = backbone:0.1, fc:2\nrecompute = yes\n",
        "s = stage width=1 blocks=1 block=bottleneck shortcut=conv\n" HEAD "[model]\nfuse = no\n",
        "c = conv out=2 kernel=3x1x1 pad=1x0x0\ns = stage width=2 blocks=1 stride=3 block=basic3d\n"
        "p = maxpool kernel=1x2x2\n" HEAD "[data]\nframes = 3\n",
        "t = shift div=2\ns = stage width=2 blocks=1 shift=2 shift_place=block\n"
        "p = avgpool per_frame=yes\nf = flatten per_frame=yes\nl = linear out=classes\n"
        "m = consensus\n[data]\nframes = 3\n",
        "t = tokens\nc = tensor width=in\nj = concat with=t axis=tokens\np = positions grid=2 "
        "prefix=1\n"
        "b = b repeat=2 drop=0..0.5\nm = pick count=1\n" HEAD
        "[block.b]\ntakes = drop, act=gelu\nn = layernorm\nq = linear out=3x\na = attention "
        "heads=1\n"
        "f = $act\ns = scale\nd = droppath rate=$drop\nm = multiply with=in\n",
    };
    config *plugins = load_plugins();

    for (size_t i = 0; i < COUNT(seeds); i++)
        add_seed(text_input(seeds[i]));
    add_bad_seed(text_input(""), "the model has no layers");
    add_bad_seed(text_input(pool_format(&plugins->pool, "%0200d = stage width=1 blocks=256", 0)),
                 "longer than the limit of 200 bytes");
}

static void prepare_blocks(void)
{
    static const char *const seeds[] = {
        "x = outer\n" HEAD "[block.outer]\ntakes = wide=3x\na = conv out=2x kernel=1\n"
        "b = inner out=$wide\nc = inner out=0.25x skip=a\n"
        "[block.inner]\ntakes = out, skip=in\nc = conv out=$out kernel=1\nj = concat with=$skip\n",
        "s.0 = step stride=2 act=none\ns = STEP repeat=2 first=1 ACT=silu\nn = step repeat=0\n"
        "r = step repeat=3, out=2..5\n" HEAD "[block.step]\ntakes = out=in, act=relu, stride=\n"
        "c = conv out=$out kernel=1 stride=$stride\na = $act\n[model]\nfreeze = 50%\n",
        "a = relu\nb = tanh\nx = join others=a,b from=input\n" HEAD
        "[block.join]\ntakes = others\nr = relu\nall = concat with=in,$others,r\n",
        "x = twice body=once k=1\n" HEAD "[block.twice]\ntakes = body, k\n"
        "b = $body repeat=2 k=$k,$k\n[block.once]\ntakes = k\nc = conv out=2 kernel=$k\n"
        "d = droppath\ns = add with=in\n[model]\ndrop_path = 0.1\nlayer_decay = 0.5\n",
        "x = avgpool from=input\ny = net\nz = add with=y.s.0\n" HEAD
        "[block.avgpool]\np = avgpool kernel=2\n[block.net]\ns = stage width=2 blocks=1\n"
        "e = empty repeat=2 from=s\nr = relu from=s\n[block.empty]\nx = none\n",
    };

    load_plugins();
    for (size_t i = 0; i < COUNT(seeds); i++)
        add_seed(text_input(seeds[i]));
    add_bad_seed(text_input("z = a\n[block.a]\nx = b\n[block.b]\ny = a\n"), "cannot use itself");
    add_bad_seed(text_input("z = a t=a\n[block.a]\ntakes = t\nx = $t t=$t\n"), "cannot use itself");
    add_bad_seed(text_input("z = a v=12345678\n[block.a]\ntakes = v\nx = b v=$v$v$v$v$v$v\n"
                            "[block.b]\ntakes = v\nx = c v=$v$v$v$v$v$v\n"
                            "[block.c]\ntakes = v\nx = dropout rate=$v$v$v$v\n"),
                 "past the limit of 1024 bytes");
}

static bool is_small(network *network)
{
    const rn_footprint *bytes = &network->footprint;
    rn_layer_report layer;
    double flops = 0;

    for (int64_t i = 0; network->calls->report(&network->model, i, &layer); i++) {
        CHECK(layer.forward_flops >= 0 && layer.parameters >= 0);
        flops += layer.forward_flops;
    }
    CHECK(bytes->weights >= 0 && bytes->training_state >= 0 && bytes->activations >= 0);
    return bytes->weights + bytes->activations < SMALL_BYTES && flops < SMALL_FLOPS;
}

static rn_status take_step(network *network, const rn_tensor *batch, rn_pass pass)
{
    rn_tensor logits, loss;

    TRY(network->calls->forward(&network->model, batch, pass, &logits));
    CHECK(logits.rank == 2 && logits.shape[0] == BATCH && logits.shape[1] == CLASSES);
    TRY(network->calls->loss(
        &network->model, &(rn_loss_request){(int32_t[BATCH]){0, 2}, NULL, 1, .share = 1}, &loss));
    TRY(network->calls->backward(&network->model, NULL));
    network->calls->update(&network->model, 0.1, 0.9, 1);
    return RN_OK;
}

static rn_status try_model(config *config, const ranks *ranks, network *network)
{
    static float pixels[BATCH * FRAMES * SIDE * SIDE * CHANNELS] = {1, -2, 3};
    const rn_pass pass = {.purpose = RN_LEARN, .step = 1, .splits = 1, .total = BATCH};
    const bool takes_clips = ((const data_settings *)config->source.state)->frames;
    const rn_extent extent = {BATCH, takes_clips ? FRAMES : 1, SIDE, SIDE, CHANNELS};
    rn_tensor batch = rn_view_of(NULL, RN_F32, RN_HOST, extent, takes_clips ? 5 : 4);

    TRY(network_define(network, config, CLASSES, true));
    network->spec.layout = &ranks->layout;
    TRY(network->calls->build(&network->model, &batch));
    TRY(network_open_backend(network, ranks));
    TRY(network_plan(network, &batch, pass));
    if (!is_small(network))
        return RN_OK;
    TRY(network->calls->allocate(&network->model));
    batch.data = pixels;
    return take_step(network, &batch, pass);
}

bool try_network(config *config)
{
    const ranks ranks = one_rank();
    network network = {0};
    const bool taken = accepted(try_model(config, &ranks, &network));

    network_close(&network);
    return taken;
}

static bool feed_layers(pool *scratch, input given)
{
    static const char *const fixed[] = {"run.backend=reference", "run.threads=1"};
    const config_request request = {
        .path = "layers",
        .text = pool_format(scratch, "[model.backbone]\n%s", confined(scratch, given)),
        .overrides = {fixed, COUNT(fixed)}};
    config config = config_knowing(known);
    const bool taken = accepted(config_load(&config, &request)) && try_network(&config);

    config_free(&config);
    return taken;
}

const harness layers_harness = {
    "layers", prepare_layers, feed_layers,
    "\nx = |\ny = conv out=1 kernel=| from=| with=|input|classes| out=| kernel=| stride=| pad=|"
    " groups=| blocks=| width=|x|4096|16384|256|none|backbone|cls_head|\n[model.other]\n|"
    "\n[block.b]\n|takes = |$drop| repeat=| first=|..|in|2x",
    .quick_rounds = 1000};

const harness blocks_harness = {
    "blocks", prepare_blocks, feed_layers,
    "\n[block.a]\n|\n[block.b]\n|\nx = a|\ny = b|\nr = relu|\nn = none|\ntakes = |\ntakes = "
    "v=|$|$v|"
    "$out| v=$v$v| repeat=| first=| from=| with=| out=|..|.|=|in|input|classes|none|2x|16|4096|%",
    .quick_rounds = 1000};
