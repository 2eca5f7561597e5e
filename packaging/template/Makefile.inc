templatedir = $(pkgdatadir)/template
dist_template_DATA = packaging/template/pack.ini packaging/template/pack.mk

augment_templatedir = $(templatedir)/augment
dist_augment_template_DATA = \
	packaging/template/augment/example.ini \
	packaging/template/augment/plugin.c \
	packaging/template/augment/test.sh

dataset_templatedir = $(templatedir)/dataset
dist_dataset_template_DATA = \
	packaging/template/dataset/example.ini \
	packaging/template/dataset/plugin.c \
	packaging/template/dataset/test.sh

hook_templatedir = $(templatedir)/hook
dist_hook_template_DATA = \
	packaging/template/hook/example.ini \
	packaging/template/hook/plugin.c \
	packaging/template/hook/test.sh

layer_templatedir = $(templatedir)/layer
dist_layer_template_DATA = \
	packaging/template/layer/example.ini \
	packaging/template/layer/plugin.c \
	packaging/template/layer/test.sh

loss_templatedir = $(templatedir)/loss
dist_loss_template_DATA = \
	packaging/template/loss/example.ini \
	packaging/template/loss/plugin.c \
	packaging/template/loss/test.sh

optimizer_templatedir = $(templatedir)/optimizer
dist_optimizer_template_DATA = \
	packaging/template/optimizer/example.ini \
	packaging/template/optimizer/plugin.c \
	packaging/template/optimizer/test.sh

reader_templatedir = $(templatedir)/reader
dist_reader_template_DATA = \
	packaging/template/reader/example.ini \
	packaging/template/reader/plugin.c \
	packaging/template/reader/test.sh

sampler_templatedir = $(templatedir)/sampler
dist_sampler_template_DATA = \
	packaging/template/sampler/example.ini \
	packaging/template/sampler/plugin.c \
	packaging/template/sampler/test.sh
