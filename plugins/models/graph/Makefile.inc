plugin_LTLIBRARIES += plugins/graph.la
plugins_graph_la_SOURCES = \
	plugins/models/graph/arena.c \
	plugins/models/graph/compile.c \
	plugins/models/graph/define.c \
	plugins/models/graph/execute.c \
	plugins/models/graph/fuse.c \
	plugins/models/graph/graph.h \
	plugins/models/graph/initialize.c \
	plugins/models/graph/layers/add.c \
	plugins/models/graph/layers/batchnorm.c \
	plugins/models/graph/layers/conv.c \
	plugins/models/graph/layers/dropout.c \
	plugins/models/graph/layers/flatten.c \
	plugins/models/graph/layers/layers.h \
	plugins/models/graph/layers/linear.c \
	plugins/models/graph/layers/pool.c \
	plugins/models/graph/layers/relu.c \
	plugins/models/graph/layers/shift.c \
	plugins/models/graph/layers/stage.c \
	plugins/models/graph/layers/tap.c \
	plugins/models/graph/layers/window.c \
	plugins/models/graph/loss.c \
	plugins/models/graph/onnx/onnx.c \
	plugins/models/graph/onnx/onnx.h \
	plugins/models/graph/onnx/translate.c \
	plugins/models/graph/onnx/translate.h \
	plugins/models/graph/optimizer.c \
	plugins/models/graph/parallel/grid.c \
	plugins/models/graph/parallel/parallel.h \
	plugins/models/graph/parallel/replicas.c \
	plugins/models/graph/parallel/sharded_linear.c \
	plugins/models/graph/parallel/stages.c \
	plugins/models/graph/parallel/teams.c \
	plugins/models/graph/parameters.c \
	plugins/models/graph/plan.c \
	plugins/models/graph/plugin.c \
	plugins/models/graph/settings.c \
	plugins/models/graph/settings.h \
	plugins/models/graph/shapes.c
plugins_graph_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_graph_la_CPPFLAGS = $(CORE_CPPFLAGS) $(PROTOBUF_C_CFLAGS)
plugins_graph_la_LIBADD = core/libbase.la $(PROTOBUF_C_LIBS)

ONNX_SCHEMA = plugins/models/graph/onnx/onnx.proto
ONNX_CODE = plugins/models/graph/onnx/onnx.pb-c.c plugins/models/graph/onnx/onnx.pb-c.h
nodist_plugins_graph_la_SOURCES = $(ONNX_CODE)
EXTRA_DIST += $(ONNX_SCHEMA)
BUILT_SOURCES += $(ONNX_CODE)
CLEANFILES += $(ONNX_CODE)

# One run makes both files.
plugins/models/graph/onnx/onnx.pb-c.h: $(ONNX_SCHEMA)
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=. $(ONNX_SCHEMA)
plugins/models/graph/onnx/onnx.pb-c.c: plugins/models/graph/onnx/onnx.pb-c.h
	@touch $@
