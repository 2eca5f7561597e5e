plugin_LTLIBRARIES += plugins/graph.la
plugins_graph_la_SOURCES = \
	plugins/models/graph/definition/blocks.c \
	plugins/models/graph/definition/definition.c \
	plugins/models/graph/definition/definition.h \
	plugins/models/graph/definition/names.c \
	plugins/models/graph/definition/phrase.c \
	plugins/models/graph/definition/phrase.h \
	plugins/models/graph/definition/rates.c \
	plugins/models/graph/device.c \
	plugins/models/graph/device.h \
	plugins/models/graph/int8/int8.h \
	plugins/models/graph/int8/parts.c \
	plugins/models/graph/int8/quantize.c \
	plugins/models/graph/int8/ranges.c \
	plugins/models/graph/int8/rounding.c \
	plugins/models/graph/layer.c \
	plugins/models/graph/layer.h \
	plugins/models/graph/layers/activation.c \
	plugins/models/graph/layers/attention.c \
	plugins/models/graph/layers/batchnorm.c \
	plugins/models/graph/layers/binary.c \
	plugins/models/graph/layers/concat.c \
	plugins/models/graph/layers/conv.c \
	plugins/models/graph/layers/dropout.c \
	plugins/models/graph/layers/flatten.c \
	plugins/models/graph/layers/from_plugin.c \
	plugins/models/graph/layers/layernorm.c \
	plugins/models/graph/layers/layers.h \
	plugins/models/graph/layers/learnt.c \
	plugins/models/graph/layers/linear.c \
	plugins/models/graph/layers/pool.c \
	plugins/models/graph/layers/positions.c \
	plugins/models/graph/layers/product.c \
	plugins/models/graph/layers/product.h \
	plugins/models/graph/layers/resnet_stage.c \
	plugins/models/graph/layers/shift.c \
	plugins/models/graph/layers/tokens.c \
	plugins/models/graph/layers/window.c \
	plugins/models/graph/layers/window.h \
	plugins/models/graph/learning/frozen.c \
	plugins/models/graph/learning/head.c \
	plugins/models/graph/learning/initialize.c \
	plugins/models/graph/learning/loss.c \
	plugins/models/graph/learning/loss.h \
	plugins/models/graph/learning/loss_on_host.c \
	plugins/models/graph/learning/optimizer.c \
	plugins/models/graph/learning/optimizer.h \
	plugins/models/graph/learning/step_on_host.c \
	plugins/models/graph/learning/weights.c \
	plugins/models/graph/learning/weights.h \
	plugins/models/graph/loans.c \
	plugins/models/graph/loans.h \
	plugins/models/graph/nodes/attachments.c \
	plugins/models/graph/nodes/attachments.h \
	plugins/models/graph/nodes/block_node.c \
	plugins/models/graph/nodes/block_node.h \
	plugins/models/graph/nodes/compile.c \
	plugins/models/graph/nodes/folded_node.c \
	plugins/models/graph/nodes/folded_node.h \
	plugins/models/graph/nodes/fuse.c \
	plugins/models/graph/nodes/given_node.c \
	plugins/models/graph/nodes/graph.h \
	plugins/models/graph/nodes/hoist.c \
	plugins/models/graph/nodes/hook_node.c \
	plugins/models/graph/nodes/narrow.c \
	plugins/models/graph/nodes/node.c \
	plugins/models/graph/nodes/node.h \
	plugins/models/graph/nodes/shapes.c \
	plugins/models/graph/onnx/file.h \
	plugins/models/graph/onnx/for_plugins.c \
	plugins/models/graph/onnx/for_plugins.h \
	plugins/models/graph/onnx/translator.c \
	plugins/models/graph/onnx/translator.h \
	plugins/models/graph/outline.c \
	plugins/models/graph/outline.h \
	plugins/models/graph/parallel/grid.c \
	plugins/models/graph/parallel/grid.h \
	plugins/models/graph/parallel/groups.c \
	plugins/models/graph/parallel/groups.h \
	plugins/models/graph/parallel/handover.c \
	plugins/models/graph/parallel/replicas.c \
	plugins/models/graph/parallel/replicas.h \
	plugins/models/graph/parallel/sharded_linear.c \
	plugins/models/graph/parallel/sharded_linear.h \
	plugins/models/graph/parallel/stages.c \
	plugins/models/graph/parallel/stages.h \
	plugins/models/graph/plugin.c \
	plugins/models/graph/running/calls.c \
	plugins/models/graph/running/calls.h \
	plugins/models/graph/running/execute.c \
	plugins/models/graph/running/execute.h \
	plugins/models/graph/running/memory_plan.c \
	plugins/models/graph/running/memory_plan.h \
	plugins/models/graph/running/pass.h \
	plugins/models/graph/running/placement.c \
	plugins/models/graph/running/prepared.c \
	plugins/models/graph/running/schedule.c \
	plugins/models/graph/running/schedule.h \
	plugins/models/graph/running/slices.c \
	plugins/models/graph/running/slices.h \
	plugins/models/graph/settings.c \
	plugins/models/graph/settings.h \
	plugins/models/graph/shape.c \
	plugins/models/graph/shape.h
plugins_graph_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_graph_la_CPPFLAGS = $(CORE_CPPFLAGS) $(PROTOBUF_C_CFLAGS)
plugins_graph_la_LIBADD = core/libbase.la plugins/operations/liboperations.la $(PROTOBUF_C_LIBS)

ONNX_SCHEMA = plugins/models/graph/onnx/onnx.proto
ONNX_CODE = plugins/models/graph/onnx/onnx.pb-c.c plugins/models/graph/onnx/onnx.pb-c.h
EXTRA_DIST += $(ONNX_SCHEMA)
CLEANFILES += $(ONNX_CODE)
if HAVE_ONNX
plugins_graph_la_SOURCES += plugins/models/graph/onnx/file.c
nodist_plugins_graph_la_SOURCES = $(ONNX_CODE)
BUILT_SOURCES += $(ONNX_CODE)
else
plugins_graph_la_SOURCES += plugins/models/graph/onnx/absent.c
endif

# One run makes both files.
plugins/models/graph/onnx/onnx.pb-c.h: $(ONNX_SCHEMA)
	$(AM_V_GEN)$(PROTOC) --proto_path=$(top_srcdir) --c_out=. $(ONNX_SCHEMA)
plugins/models/graph/onnx/onnx.pb-c.c: plugins/models/graph/onnx/onnx.pb-c.h
	@touch $@
