/* The layout of ABI 1, which every build must compile. A new minor version may add lines here and
 * raise a SIZE, and change nothing else. */
#include "packaging/abi/facts.h"

#include <math.h>
#include <stdint.h>

/* A later field could hide in padding, without changing the size. */
#pragma GCC diagnostic error "-Wpadded"

#include <runner/folder.h>
#include <runner/random.h>
#include <runner/runner.h>
#include <runner/scores.h>

FIXED(rn_pixels, 40);
AT(rn_pixels, data, 0);
AT(rn_pixels, frames, 8);
AT(rn_pixels, height, 16);
AT(rn_pixels, width, 24);
AT(rn_pixels, channels, 32);

FIXED(rn_ints, 16);
AT(rn_ints, items, 0);
AT(rn_ints, count, 8);

FIXED(rn_reals, 16);
AT(rn_reals, items, 0);
AT(rn_reals, count, 8);

FIXED(rn_texts, 16);
AT(rn_texts, items, 0);
AT(rn_texts, count, 8);

SIZE(rn_option, 56);
AT(rn_option, name, 0);
AT(rn_option, type, 8);
AT(rn_option, offset, 12);
AT(rn_option, initial, 16);
AT(rn_option, help, 24);
AT(rn_option, range, 32);
AT(rn_option, choices, 40);
AT(rn_option, flags, 48);

FIXED(rn_descriptor, 64);
AT(rn_descriptor, magic, 0);
AT(rn_descriptor, size, 4);
AT(rn_descriptor, abi_major, 8);
AT(rn_descriptor, abi_minor, 12);
AT(rn_descriptor, kind, 16);
AT(rn_descriptor, option_size, 20);
AT(rn_descriptor, state_size, 24);
AT(rn_descriptor, name, 32);
AT(rn_descriptor, version, 40);
AT(rn_descriptor, summary, 48);
AT(rn_descriptor, options, 56);

FIXED(rn_tensor, 152);
AT(rn_tensor, data, 0);
AT(rn_tensor, dtype, 8);
AT(rn_tensor, device, 12);
AT(rn_tensor, rank, 16);
AT(rn_tensor, shape, 24);
AT(rn_tensor, strides, 88);

SIZE(rn_run_info, 296);
AT(rn_run_info, size, 0);
AT(rn_run_info, job, 8);
AT(rn_run_info, tta, 12);
AT(rn_run_info, rank, 16);
AT(rn_run_info, world_size, 20);
AT(rn_run_info, leads, 24);
AT(rn_run_info, scores, 28);
AT(rn_run_info, columns, 32);
AT(rn_run_info, seed, 40);
AT(rn_run_info, epochs, 48);
AT(rn_run_info, iters, 56);
AT(rn_run_info, samples, 64);
AT(rn_run_info, classes, 88);
AT(rn_run_info, class_names, 96);
AT(rn_run_info, batch, 104);
AT(rn_run_info, batch_axes, 112);
AT(rn_run_info, channels, 120);
AT(rn_run_info, frames, 128);
AT(rn_run_info, height, 136);
AT(rn_run_info, width, 144);
AT(rn_run_info, mean, 152);
AT(rn_run_info, std, 160);
AT(rn_run_info, crop_ratio, 168);
AT(rn_run_info, views, 176);
AT(rn_run_info, dir, 184);
AT(rn_run_info, labels, 192);
AT(rn_run_info, class_counts, 216);
AT(rn_run_info, epoch_samples, 224);
AT(rn_run_info, task, 232);
AT(rn_run_info, targets, 240);
AT(rn_run_info, target_mean, 264);
AT(rn_run_info, target_std, 272);
AT(rn_run_info, thresholds, 280);
AT(rn_run_info, groups, 288);

SIZE(rn_step, 160);
AT(rn_step, size, 0);
AT(rn_step, host, 8);
AT(rn_step, phase, 16);
AT(rn_step, resumed, 20);
AT(rn_step, epoch, 24);
AT(rn_step, iter, 32);
AT(rn_step, index, 40);
AT(rn_step, batches, 48);
AT(rn_step, passes, 56);
AT(rn_step, lr, 64);
AT(rn_step, work_done, 72);
AT(rn_step, count, 80);
AT(rn_step, total, 88);
AT(rn_step, first, 96);
AT(rn_step, samples, 104);
AT(rn_step, batch, 112);
AT(rn_step, labels, 120);
AT(rn_step, logits, 128);
AT(rn_step, loss, 136);
AT(rn_step, checkpoint, 144);
AT(rn_step, targets, 152);

SIZE(rn_scalar, 40);
AT(rn_scalar, size, 0);
AT(rn_scalar, name, 8);
AT(rn_scalar, phase, 16);
AT(rn_scalar, better, 20);
AT(rn_scalar, value, 24);
AT(rn_scalar, iter, 32);

SIZE(rn_weight, 48);
AT(rn_weight, size, 0);
AT(rn_weight, name, 8);
AT(rn_weight, value, 16);
AT(rn_weight, gradient, 24);
AT(rn_weight, is_buffer, 32);
AT(rn_weight, is_copy, 36);
AT(rn_weight, has_stand_in, 40);

SIZE(rn_length, 48);
AT(rn_length, size, 0);
AT(rn_length, epochs, 8);
AT(rn_length, iters, 16);
AT(rn_length, milestone_count, 24);
AT(rn_length, milestones, 32);
AT(rn_length, may_be_empty, 40);

SIZE(rn_step_plan, 112);
AT(rn_step_plan, size, 0);
AT(rn_step_plan, epoch, 8);
AT(rn_step_plan, index, 16);
AT(rn_step_plan, iter, 24);
AT(rn_step_plan, batch, 32);
AT(rn_step_plan, frames, 40);
AT(rn_step_plan, height, 48);
AT(rn_step_plan, width, 56);
AT(rn_step_plan, frame_interval, 64);
AT(rn_step_plan, lr_factor, 72);
AT(rn_step_plan, splits, 80);
AT(rn_step_plan, drop_last, 88);
AT(rn_step_plan, momentum, 96);
AT(rn_step_plan, iters, 104);

SIZE(rn_module_call, 72);
AT(rn_module_call, size, 0);
AT(rn_module_call, module, 8);
AT(rn_module_call, input, 16);
AT(rn_module_call, output, 24);
AT(rn_module_call, input_gradient, 32);
AT(rn_module_call, output_gradient, 40);
AT(rn_module_call, replacement, 48);
AT(rn_module_call, replaced, 56);
AT(rn_module_call, training, 60);
AT(rn_module_call, first, 64);

SIZE(rn_view, 32);
AT(rn_view, crop_ratio, 0);
AT(rn_view, x, 8);
AT(rn_view, y, 12);
AT(rn_view, grain, 16);
AT(rn_view, flip, 20);
AT(rn_view, clip, 24);
AT(rn_view, clips, 28);

SIZE(rn_hook_host, 288);
AT(rn_hook_host, size, 0);
AT(rn_hook_host, explain, 8);
AT(rn_hook_host, log, 16);
AT(rn_hook_host, request_validation, 24);
AT(rn_hook_host, request_save, 32);
AT(rn_hook_host, request_stop, 40);
AT(rn_hook_host, scale_rate, 48);
AT(rn_hook_host, loss, 56);
AT(rn_hook_host, declare, 64);
AT(rn_hook_host, publish, 72);
AT(rn_hook_host, publish_table, 80);
AT(rn_hook_host, watch, 88);
AT(rn_hook_host, scalar_at, 96);
AT(rn_hook_host, time_spent, 104);
AT(rn_hook_host, sum_over, 112);
AT(rn_hook_host, gather, 120);
AT(rn_hook_host, weight_at, 128);
AT(rn_hook_host, new_tensor, 136);
AT(rn_hook_host, copy, 144);
AT(rn_hook_host, fetch, 152);
AT(rn_hook_host, blend, 160);
AT(rn_hook_host, swap, 168);
AT(rn_hook_host, normalize, 176);
AT(rn_hook_host, keep, 184);
AT(rn_hook_host, keep_in_place_of, 192);
AT(rn_hook_host, saved, 200);
AT(rn_hook_host, soft_labels, 208);
AT(rn_hook_host, sample_path, 216);
AT(rn_hook_host, sample_pixels, 224);
AT(rn_hook_host, forward, 232);
AT(rn_hook_host, rehearse, 240);
AT(rn_hook_host, wrap_test, 248);
AT(rn_hook_host, attach, 256);
AT(rn_hook_host, detach, 264);
AT(rn_hook_host, take_bytes, 272);
AT(rn_hook_host, extension, 280);

FIXED(rn_folder, 56);
AT(rn_folder, reserve, 0);
AT(rn_folder, owns, 8);
AT(rn_folder, score, 16);
AT(rn_folder, validation_changed, 24);
AT(rn_folder, choose, 32);
AT(rn_folder, chosen, 40);
AT(rn_folder, mention, 48);

FIXED(rn_held_out, 12);
AT(rn_held_out, predicted, 0);
AT(rn_held_out, score, 4);
AT(rn_held_out, label_score, 8);

FIXED(rn_scores, 64);
AT(rn_scores, log_scores, 0);
AT(rn_scores, logits_for, 8);
AT(rn_scores, offer_held_out, 16);
AT(rn_scores, held_out, 24);
AT(rn_scores, offer_held_out_values, 32);
AT(rn_scores, held_out_values, 40);
AT(rn_scores, values, 48);
AT(rn_scores, set_thresholds, 56);

SIZE(rn_hook, 40);
AT(rn_hook, host, 0);
AT(rn_hook, state, 8);
AT(rn_hook, name, 16);
AT(rn_hook, run, 24);
AT(rn_hook, saved_version, 32);

SIZE(rn_hook_descriptor, 320);
AT(rn_hook_descriptor, options, 56);
AT(rn_hook_descriptor, priority, 64);
AT(rn_hook_descriptor, ranks, 72);
AT(rn_hook_descriptor, state_version, 76);
AT(rn_hook_descriptor, create, 80);
AT(rn_hook_descriptor, destroy, 88);
AT(rn_hook_descriptor, plan_length, 96);
AT(rn_hook_descriptor, plan_step, 104);
AT(rn_hook_descriptor, on_message, 112);
AT(rn_hook_descriptor, before_run, 120);
AT(rn_hook_descriptor, after_load_checkpoint, 128);
AT(rn_hook_descriptor, before_train, 136);
AT(rn_hook_descriptor, before_train_epoch, 144);
AT(rn_hook_descriptor, before_train_iter, 152);
AT(rn_hook_descriptor, after_backward, 160);
AT(rn_hook_descriptor, after_train_iter, 168);
AT(rn_hook_descriptor, after_train_epoch, 176);
AT(rn_hook_descriptor, after_train, 184);
AT(rn_hook_descriptor, before_val, 192);
AT(rn_hook_descriptor, before_val_epoch, 200);
AT(rn_hook_descriptor, before_val_iter, 208);
AT(rn_hook_descriptor, after_val_iter, 216);
AT(rn_hook_descriptor, after_val_epoch, 224);
AT(rn_hook_descriptor, after_val, 232);
AT(rn_hook_descriptor, before_test, 240);
AT(rn_hook_descriptor, before_test_epoch, 248);
AT(rn_hook_descriptor, before_test_iter, 256);
AT(rn_hook_descriptor, after_test_iter, 264);
AT(rn_hook_descriptor, after_test_epoch, 272);
AT(rn_hook_descriptor, after_test, 280);
AT(rn_hook_descriptor, before_save_checkpoint, 288);
AT(rn_hook_descriptor, after_save_checkpoint, 296);
AT(rn_hook_descriptor, after_run, 304);
AT(rn_hook_descriptor, tasks, 312);

FIXED(rn_prediction, 24);
AT(rn_prediction, label, 0);
AT(rn_prediction, index, 8);
AT(rn_prediction, score, 16);

SIZE(rn_training, 56);
AT(rn_training, size, 0);
AT(rn_training, config, 8);
AT(rn_training, overrides, 16);
AT(rn_training, hooks, 24);
AT(rn_training, on_message, 32);
AT(rn_training, context, 40);
AT(rn_training, resume, 48);

FIXED(rn_random, 8);
AT(rn_random, position, 0);

IS(RN_ABI_MAGIC == 0x524e5252 && RN_ABI_MAJOR == 1 && RN_MAX_RANK == 8);
IS(RN_OK == 0 && RN_FAILED == 1 && RN_INVALID == 2 && RN_INTERRUPTED == 75);
IS(RN_ERROR == 10 && RN_WARNING == 11 && RN_INFO == 12 && RN_PROGRESS == 13);
IS(RN_DETAIL == 14);
IS(RN_TYPE_BOOL == 1 && RN_TYPE_INT == 2 && RN_TYPE_REAL == 3 && RN_TYPE_TEXT == 4 &&
   RN_TYPE_PATH == 5 && RN_TYPE_CHOICE == 6 && RN_TYPE_INTS == 7 && RN_TYPE_REALS == 8 &&
   RN_TYPE_TEXTS == 9 && RN_TYPE_PATHS == 10 && RN_TYPE_DEPRECATED == 11 && RN_TYPE_RENAMED == 12);
IS(RN_DURATION == 1 && RN_FIXED == 2);
IS(RN_KIND_HOOK == 1 && RN_KIND_READER == 2);
IS(RN_U8 == 1 && RN_I32 == 2 && RN_I64 == 3 && RN_F32 == 4 && RN_F64 == 5 && RN_F16 == 6 &&
   RN_BF16 == 7);
IS(RN_HOST == 0 && RN_DEVICE == 1);
IS(RN_JOB_TRAIN == 0 && RN_JOB_TEST == 1 && RN_JOB_PREDICT == 2 && RN_JOB_PLAN == 3 &&
   RN_JOB_BENCH == 4);
IS(RN_TRAIN == 0 && RN_VAL == 1 && RN_TEST == 2 && RN_TRAIN_EPOCH == 3);
IS(RN_NEITHER == 0 && RN_GREATER == 1 && RN_LESS == 2);
IS(RN_TIMING == 3);
IS(RN_FORWARD_PRE == 0 && RN_FORWARD == 1 && RN_BACKWARD == 2);
IS(RN_ALL_RANKS == 0 && RN_LEADING_RANK == 1 && RN_SCORING_RANKS == 2);
IS(RN_BY_EPOCH == 0 && RN_BY_ITER == 1);
IS(RN_DATA_TIME == 0 && RN_COMPUTE_TIME == 1 && RN_SAVING_TIME == 2 && RN_HOOK_TIMES == 3);
