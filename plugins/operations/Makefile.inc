OPERATION_FILES = \
	plugins/operations/activation.c \
	plugins/operations/activation.h \
	plugins/operations/attention.c \
	plugins/operations/attention.h \
	plugins/operations/axpby.c \
	plugins/operations/axpby.h \
	plugins/operations/batch_norm.c \
	plugins/operations/batch_norm.h \
	plugins/operations/binary.c \
	plugins/operations/binary.h \
	plugins/operations/call.c \
	plugins/operations/call.h \
	plugins/operations/concat.c \
	plugins/operations/concat.h \
	plugins/operations/conv.c \
	plugins/operations/conv.h \
	plugins/operations/cross_entropy.c \
	plugins/operations/cross_entropy.h \
	plugins/operations/dropout.c \
	plugins/operations/dropout.h \
	plugins/operations/embedding.c \
	plugins/operations/embedding.h \
	plugins/operations/folded_conv.c \
	plugins/operations/folded_conv.h \
	plugins/operations/folded_conv_cases.c \
	plugins/operations/health.h \
	plugins/operations/inverted_block.c \
	plugins/operations/inverted_block.h \
	plugins/operations/layer_norm.c \
	plugins/operations/layer_norm.h \
	plugins/operations/linear.c \
	plugins/operations/linear.h \
	plugins/operations/list.h \
	plugins/operations/operation.h \
	plugins/operations/pool.c \
	plugins/operations/pool.h \
	plugins/operations/shift.c \
	plugins/operations/shift.h \
	plugins/operations/staging.c \
	plugins/operations/staging.h \
	plugins/operations/standardize.c \
	plugins/operations/standardize.h \
	plugins/operations/token_mean.c \
	plugins/operations/token_mean.h \
	plugins/operations/transpose.c \
	plugins/operations/transpose.h \
	plugins/operations/trial/arrays.c \
	plugins/operations/trial/choices.c \
	plugins/operations/trial/narrow.c \
	plugins/operations/trial/passes.c \
	plugins/operations/trial/ranks.c \
	plugins/operations/trial/slopes.c \
	plugins/operations/trial/suite.c \
	plugins/operations/trial/suite.h \
	plugins/operations/trial/trial.c \
	plugins/operations/trial/trial.h \
	plugins/operations/update.c \
	plugins/operations/update.h \
	plugins/operations/window.h

# A module takes a library whole, but a program would leave out the operations that it does not
# name. So programs compile OPERATION_FILES themselves.
noinst_LTLIBRARIES += plugins/operations/liboperations.la
plugins_operations_liboperations_la_SOURCES = $(OPERATION_FILES)
plugins_operations_liboperations_la_LIBADD = plugins/operations/libhost_memory.la -lm

noinst_LTLIBRARIES += plugins/operations/libhost_memory.la
plugins_operations_libhost_memory_la_SOURCES = \
	plugins/operations/host_memory.c \
	plugins/operations/host_memory.h
