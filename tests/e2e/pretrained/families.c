/* Which model a repository's configs stand for, and which are refused. */
#include "repositories.h"

#include "pictures.h"

TestSuite(families, .init = enter_offline, .fini = leave_sandbox, .timeout = 300);

static const char *config_for(const char *arguments)
{
    return succeeds("runner config job.ini model.pretrained=%s", arguments).out;
}

/* The counts are timm's, for 1,000 classes. */
Test(families, the_shipped_models_have_timms_number_of_parameters)
{
    const struct {
        const char *name;
        double parameters;
    } models[] = {
        {"vit_tiny_patch16", 5717416},    {"vit_base_patch32", 88224232},
        {"vit_large_patch16", 304326632}, {"dinov2_small", 22441192},
        {"convnext_atto", 3695520},       {"convnext_large", 197767336},
        {"efficientnet_b0", 5288548},     {"efficientnet_b4", 19341616},
        {"mobilenetv3_small", 2542856},   {"mobilenetv3_large", 5483032},
        {"resnet101", 44549160},          {"resnet152", 60192808},
    };

    for (size_t i = 0; i < COUNT(models); i++) {
        const char *plan =
            succeeds("runner plan runner://models/%s.ini data.classes=1000 --json", models[i].name)
                .out;

        assert_near(number(json_object_get(parse_json(plan), "memory"), "parameters"),
                    models[i].parameters, 0);
    }
}

Test(families, the_preprocessing_is_the_repositorys_and_the_users_keys_win)
{
    write_vit();
    write_dinov2();
    assert_has(config_for("vit"), "size = 8, 8\nfit_shape = no\nfit_size =\nsize_step = "
                                  "1\nchannels = 3\nresize = stretch\ninterpolation = "
                                  "bilinear\ncrop_ratio = 1\ncrop_rounding = down\nmean = 127.5,");
    assert_has(config_for("dinov2"),
               "resize = crop\ninterpolation = bicubic\ncrop_ratio = 0.8\n"
               "crop_rounding = down\nmean = 25.5, 51, 102\nstd = 51, 51, 51");
    const char *changed =
        config_for("dinov2 data.size=12x20 data.resize=pad model.backbone.norm=relu");

    assert_has(changed, "size = 12, 20\nfit_shape = no\nfit_size =\nsize_step = 1\nchannels = "
                        "3\nresize = pad\ninterpolation = bicubic\ncrop_ratio = 1\n");
    assert_has(changed, "norm = relu\n");
    assert_has(config_for("dinov2 data.channels=1"), "mean = 59.5\nstd = 51\n");
    succeeds("mkdir deep; (cat job.ini; printf '[model]\\npretrained = ../vit') >deep/job.ini; "
             "rm vit/preprocessor_config.json");
    const result usual = succeeds("runner config deep/job.ini");

    assert_has(usual.err, "vit has no preprocessor_config.json");
    assert_has(usual.out, "size = 224, 224");
}

Test(families, timms_words_mean_the_same_in_capitals)
{
    write_pebble(3);
    change_json("pebble/config.json", "{'crop_mode': 'Squash', 'interpolation': 'BICUBIC'}");
    assert_has(config_for("pebble"), "resize = stretch\ninterpolation = bicubic\n");
}

/* Three of 11 columns are left over, and timm's crop starts at the third. */
Test(families, timms_crop_rounds_half_a_margin_to_even)
{
    const picture wide = plain_picture(8, 11, 0, 0, 0);

    for (int y = 0; y < 8; y++)
        memset(pixel(wide, y, 1), 255, 3);
    write_picture("wide.png", wide);
    write_picture("black.png", plain_picture(8, 8, 0, 0, 0));
    write_pebble(3);
    const char *command = "runner predict pebble --json";
    const double black = number(parse_json(succeeds("%s black.png", command).out), "score");

    assert_near(number(parse_json(succeeds("%s wide.png", command).out), "score"), black, 0);
    cr_assert_neq(
        number(parse_json(succeeds("%s wide.png data.crop_rounding=down", command).out), "score"),
        black);
}

Test(families, a_look_alike_is_refused_by_name)
{
    const char *cases[][4] = {
        {"dinov2", "config", "{'model_type': 'dinov2_with_registers'}",
         "lacks the architecture 'dinov2_with_registers'. Of those in transformers, it has dinov2, "
         "resnet, vit"},
        {"dinov2", "config", "{'use_swiglu_ffn': true}",
         "'dinov2' with use_swiglu_ffn = true. It has the one with false"},
        {"vit", "config", "{'hidden_act': 'gelu_new'}", "hidden_act = gelu_new"},
        {"vit", "config", "{'problem_type': 'regression'}", "problem_type = regression"},
        {"vit", "config", "{'architectures': ['ViTForMaskedImageModeling']}", "ViTForMasked"},
        {"vit", "config", "{'patch_size': [4, 2]}", "expected one number each"},
        {"vit", "config", "{'hidden_size': '8 bias=no'}", "a number or a word for hidden_size"},
        {"vit", "config",
         "{'model_type': 'resnet', 'architectures': null, 'hidden_act': 'relu', "
         "'downsample_in_bottleneck': true}",
         "downsample_in_bottleneck = true"},
        {"vit", "config", "{'model_type': 3}", "has neither timm's"},
        {"vit", "preprocessor_config", "{'resample': 1}", "lacks that resample"},
        {"vit", "preprocessor_config", "{'image_mean': [1, 2]}", "for each of its channels"},
        {"vit", "preprocessor_config", "{'image_processor_type': 'DonutImageProcessor'}", "Donut"},
        {"dinov2", "preprocessor_config", "{'do_center_crop': false}", "a size of its own"},
        {"pebble", "config", "{'architecture': 'tf_efficientnet_b0'}",
         "'tf_efficientnet_b0'. Of those in timm, it has pebble, convnext_atto, "},
        {"pebble", "config", "{'model_args': {'act_layer': 'silu'}}", "model_args = {\"act_layer"},
        {"pebble", "config", "{'architecture': 'resnet18', 'global_pool': 'max'}", "pool = max"},
        {"pebble", "config", "{'pretrained_cfg': {'crop_mode': 'border'}}", "crop_mode 'border'"},
    };

    write_vit();
    write_dinov2();
    write_pebble(3);
    for (size_t i = 0; i < COUNT(cases); i++) {
        succeeds("rm -rf other; cp -r %s other", cases[i][0]);
        change_json(text("other/%s.json", cases[i][1]), cases[i][2]);
        fails(2, cases[i][3], "runner predict other set/a");
        fails(2, cases[i][3], "runner train job.ini model.pretrained=other");
    }
}

Test(families, weights_that_the_config_does_not_describe_are_refused)
{
    write_vit();
    write_dinov2();
    change_json("vit/config.json", "{'num_hidden_layers': 2}");
    fails(2, "vit lacks the tensor blocks.1.norm1.weight", "runner predict vit set/a");
    fails(2, "lacks the tensor blocks.1.norm1.weight", "runner train job.ini model.pretrained=vit");
    succeeds("sed -i s/attention.key.bias/attention.kex.bias/ dinov2/model.safetensors");
    fails(2, "that make up blocks.0.attn.qkv.bias, or one is missing", "runner inspect dinov2");
    fails(2, "vit: it has no model.safetensors", "rm vit/model.safetensors; runner inspect vit");
    fails(2, "vit: config.json:2: ", "printf '{\\n,' >vit/config.json; runner inspect vit");
    fails(2, "seems to have a model of its own", "runner train tiny.ini model.pretrained=dinov2");
    fails(2, "there is no such folder", "runner config job.ini model.pretrained=nowhere");
    fails(2, "model.init takes a file", "runner config job.ini model.pretrained=job.ini");
}
