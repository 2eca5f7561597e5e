/* As layout.c, for the headers that came with ABI 1.1. */
#include "packaging/abi/facts.h"

#include <math.h>
#include <stdint.h>

#pragma GCC diagnostic error "-Wpadded"

#include <runner/answers.h>
#include <runner/augment.h>
#include <runner/config.h>
#include <runner/dataset.h>
#include <runner/instance.h>
#include <runner/layer.h>
#include <runner/loss.h>
#include <runner/models.h>
#include <runner/network.h>
#include <runner/onnx.h>
#include <runner/optimizer.h>
#include <runner/runner.h>
#include <runner/sampler.h>

SIZE(rn_instance_host, 32);
AT(rn_instance_host, size, 0);
AT(rn_instance_host, explain, 8);
AT(rn_instance_host, log, 16);
AT(rn_instance_host, extension, 24);

SIZE(rn_instance, 32);
AT(rn_instance, host, 0);
AT(rn_instance, state, 8);
AT(rn_instance, name, 16);
AT(rn_instance, run, 24);

FIXED(rn_instance_descriptor, 80);
AT(rn_instance_descriptor, create, 64);
AT(rn_instance_descriptor, destroy, 72);

FIXED(rn_config, 24);
AT(rn_config, text, 0);
AT(rn_config, number, 8);
AT(rn_config, dump, 16);

FIXED(rn_shape, 40);
AT(rn_shape, form, 0);
AT(rn_shape, frames, 8);
AT(rn_shape, height, 16);
AT(rn_shape, width, 24);
AT(rn_shape, channels, 32);

FIXED(rn_layer_weight, 72);
AT(rn_layer_weight, name, 0);
AT(rn_layer_weight, shape, 8);
AT(rn_layer_weight, scale, 48);
AT(rn_layer_weight, fill, 56);
AT(rn_layer_weight, is_buffer, 60);
AT(rn_layer_weight, flags, 64);

SIZE(rn_layer_plan, 1536);
AT(rn_layer_plan, size, 0);
AT(rn_layer_plan, input_count, 8);
AT(rn_layer_plan, inputs, 16);
AT(rn_layer_plan, output, 336);
AT(rn_layer_plan, saved, 376);
AT(rn_layer_plan, weights, 384);

FIXED(rn_operand_data, 16);
AT(rn_operand_data, values, 0);
AT(rn_operand_data, gradient, 8);

SIZE(rn_layer_call, 456);
AT(rn_layer_call, size, 0);
AT(rn_layer_call, plan, 8);
AT(rn_layer_call, samples, 16);
AT(rn_layer_call, inputs, 24);
AT(rn_layer_call, output, 152);
AT(rn_layer_call, weights, 168);
AT(rn_layer_call, saved, 424);
AT(rn_layer_call, training, 432);
AT(rn_layer_call, threads, 436);
AT(rn_layer_call, step, 440);
AT(rn_layer_call, first, 448);

SIZE(rn_layer_descriptor, 128);
AT(rn_layer_descriptor, destroy, 72);
AT(rn_layer_descriptor, plan, 80);
AT(rn_layer_descriptor, initialize, 88);
AT(rn_layer_descriptor, forward, 96);
AT(rn_layer_descriptor, backward, 104);
AT(rn_layer_descriptor, to_onnx, 112);
AT(rn_layer_descriptor, is_random, 120);

FIXED(rn_onnx_attribute, 88);
AT(rn_onnx_attribute, name, 0);
AT(rn_onnx_attribute, type, 8);
AT(rn_onnx_attribute, count, 12);
AT(rn_onnx_attribute, integers, 16);
AT(rn_onnx_attribute, real, 80);

FIXED(rn_onnx_operator, 512);
AT(rn_onnx_operator, type, 0);
AT(rn_onnx_operator, inputs, 8);
AT(rn_onnx_operator, attributes, 72);

SIZE(rn_onnx, 216);
AT(rn_onnx, size, 0);
AT(rn_onnx, inputs, 8);
AT(rn_onnx, weights, 72);
AT(rn_onnx, apply, 200);
AT(rn_onnx, constant, 208);

SIZE(rn_loss_call, 64);
AT(rn_loss_call, size, 0);
AT(rn_loss_call, classes, 8);
AT(rn_loss_call, logits, 16);
AT(rn_loss_call, targets, 24);
AT(rn_loss_call, class_weights, 32);
AT(rn_loss_call, label, 40);
AT(rn_loss_call, training, 44);
AT(rn_loss_call, value, 48);
AT(rn_loss_call, gradient, 56);

SIZE(rn_loss_descriptor, 128);
AT(rn_loss_descriptor, destroy, 72);
AT(rn_loss_descriptor, measure, 80);
AT(rn_loss_descriptor, log_scores, 88);
AT(rn_loss_descriptor, logits_for, 96);
AT(rn_loss_descriptor, to_onnx, 104);
AT(rn_loss_descriptor, kernel, 112);
AT(rn_loss_descriptor, tasks, 120);

SIZE(rn_optimizer_call, 152);
AT(rn_optimizer_call, size, 0);
AT(rn_optimizer_call, name, 8);
AT(rn_optimizer_call, like, 16);
AT(rn_optimizer_call, count, 24);
AT(rn_optimizer_call, weights, 32);
AT(rn_optimizer_call, gradient, 40);
AT(rn_optimizer_call, states, 48);
AT(rn_optimizer_call, scalars, 112);
AT(rn_optimizer_call, number, 120);
AT(rn_optimizer_call, rate, 128);
AT(rn_optimizer_call, weight_decay, 136);
AT(rn_optimizer_call, momentum, 144);

SIZE(rn_optimizer_kernel, 40);
AT(rn_optimizer_kernel, size, 0);
AT(rn_optimizer_kernel, kernel, 8);
AT(rn_optimizer_kernel, nesterov, 12);
AT(rn_optimizer_kernel, momentum, 16);
AT(rn_optimizer_kernel, beta2, 24);
AT(rn_optimizer_kernel, eps, 32);

SIZE(rn_optimizer_descriptor, 120);
AT(rn_optimizer_descriptor, destroy, 72);
AT(rn_optimizer_descriptor, states, 80);
AT(rn_optimizer_descriptor, scalar_count, 88);
AT(rn_optimizer_descriptor, is_elementwise, 96);
AT(rn_optimizer_descriptor, rate_follows_batch, 100);
AT(rn_optimizer_descriptor, step, 104);
AT(rn_optimizer_descriptor, name_kernel, 112);

SIZE(rn_augment_call, 80);
AT(rn_augment_call, size, 0);
AT(rn_augment_call, pixels, 8);
AT(rn_augment_call, scratch, 48);
AT(rn_augment_call, random, 56);
AT(rn_augment_call, epoch, 64);
AT(rn_augment_call, sample, 72);

SIZE(rn_augment_descriptor, 88);
AT(rn_augment_descriptor, destroy, 72);
AT(rn_augment_descriptor, apply, 80);

SIZE(rn_sampler_descriptor, 104);
AT(rn_sampler_descriptor, destroy, 72);
AT(rn_sampler_descriptor, length, 80);
AT(rn_sampler_descriptor, sample_at, 88);
AT(rn_sampler_descriptor, tasks, 96);

SIZE(rn_dataset_entry, 64);
AT(rn_dataset_entry, size, 0);
AT(rn_dataset_entry, name, 8);
AT(rn_dataset_entry, label, 16);
AT(rn_dataset_entry, group, 24);
AT(rn_dataset_entry, tags, 32);
AT(rn_dataset_entry, numbers, 40);
AT(rn_dataset_entry, columns, 48);
AT(rn_dataset_entry, count, 56);

SIZE(rn_dataset, 32);
AT(rn_dataset, size, 0);
AT(rn_dataset, path, 8);
AT(rn_dataset, handle, 16);
AT(rn_dataset, add, 24);

SIZE(rn_dataset_bytes, 16);
AT(rn_dataset_bytes, size, 0);
AT(rn_dataset_bytes, make, 8);

SIZE(rn_dataset_descriptor, 104);
AT(rn_dataset_descriptor, destroy, 72);
AT(rn_dataset_descriptor, open, 80);
AT(rn_dataset_descriptor, read, 88);
AT(rn_dataset_descriptor, close, 96);

SIZE(rn_layer_info, 320);
AT(rn_layer_info, size, 0);
AT(rn_layer_info, name, 8);
AT(rn_layer_info, type, 16);
AT(rn_layer_info, section, 24);
AT(rn_layer_info, output, 32);
AT(rn_layer_info, grid, 184);
AT(rn_layer_info, grid_start, 200);
AT(rn_layer_info, depth, 208);
AT(rn_layer_info, has_weights, 216);
AT(rn_layer_info, is_frozen, 220);
AT(rn_layer_info, is_scorer, 224);
AT(rn_layer_info, is_cut, 228);
AT(rn_layer_info, is_random, 232);
AT(rn_layer_info, is_hooked, 236);
AT(rn_layer_info, is_paused, 240);
AT(rn_layer_info, input_count, 248);
AT(rn_layer_info, inputs, 256);

SIZE(rn_loss_term, 40);
AT(rn_loss_term, size, 0);
AT(rn_loss_term, logits, 8);
AT(rn_loss_term, value, 16);
AT(rn_loss_term, gradient, 24);
AT(rn_loss_term, is_further, 32);

FIXED(rn_network, 80);
AT(rn_network, layer_at, 0);
AT(rn_network, freeze, 8);
AT(rn_network, begin_pass, 16);
AT(rn_network, end_pass, 24);
AT(rn_network, add_loss_term, 32);
AT(rn_network, forward_to, 40);
AT(rn_network, start_after, 48);
AT(rn_network, visit, 56);
AT(rn_network, sample_input, 64);
AT(rn_network, restart_optimizer, 72);

SIZE(rn_other_model, 16);
AT(rn_other_model, size, 0);
AT(rn_other_model, info, 8);

SIZE(rn_other_answers, 48);
AT(rn_other_answers, size, 0);
AT(rn_other_answers, count, 8);
AT(rn_other_answers, logits, 16);
AT(rn_other_answers, log_scores, 24);
AT(rn_other_answers, features, 32);
AT(rn_other_answers, feature_count, 40);

FIXED(rn_models, 16);
AT(rn_models, open, 0);
AT(rn_models, run, 8);

FIXED(rn_answers, 16);
AT(rn_answers, join_model, 0);
AT(rn_answers, add_field, 8);

IS(RN_MAX_INPUTS == 8 && RN_MAX_WEIGHTS == 16);
IS(RN_ROW == 0 && RN_TOKENS == 1 && RN_MAP == 2);
IS(RN_FILL_CONSTANT == 0 && RN_FILL_UNIFORM == 1 && RN_FILL_NORMAL == 2);
IS(RN_NO_MATRIX == 1);
IS(RN_INT_ATTRIBUTE == 0 && RN_REAL_ATTRIBUTE == 1 && RN_INTS_ATTRIBUTE == 2);
IS(RN_CROSS_ENTROPY_KERNEL == 1);
IS(RN_MAX_STATES == 8);
IS(RN_SGD_KERNEL == 1 && RN_ADAMW_KERNEL == 2);
IS(RN_AS_TRAINING == 1 && RN_TO_WEIGHTS == 2 && RN_TO_INPUT == 4 && RN_NEW_DRAWS == 8);
IS(RN_ADDS_FIELDS == 1 && RN_CHANGES_SCORES == 2);
IS(RN_FLAG_FIELD == 1 && RN_NUMBER_FIELD == 2 && RN_TEXT_FIELD == 3 && RN_LIST_FIELD == 4);
IS(RN_KIND_LAYER == 3 && RN_KIND_LOSS == 4 && RN_KIND_OPTIMIZER == 5 && RN_KIND_AUGMENT == 6 &&
   RN_KIND_SAMPLER == 7 && RN_KIND_DATASET == 8);
IS(RN_SINGLE_LABEL == 0 && RN_MULTI_LABEL == 1 && RN_REGRESSION == 2);
IS(RN_TASK(RN_REGRESSION) == 4 && RN_ANY_TASK == UINT64_MAX);
IS(RN_GIVES_WAY == 256);
IS(RN_WITH_TTA == 1 && RN_WITH_FEATURES == 2);
IS(RN_ABI_MINOR >= 1);
