if HAVE_MPI
plugin_LTLIBRARIES += plugins/mpi.la
plugins_mpi_la_SOURCES = \
	plugins/comms/mpi/binding.c \
	plugins/comms/mpi/binding.h \
	plugins/comms/mpi/mpi.c \
	plugins/comms/mpi/pmix_abi.h
plugins_mpi_la_CFLAGS = $(AM_CFLAGS) $(MPI_CFLAGS)
plugins_mpi_la_LDFLAGS = $(MODULE_LDFLAGS)
plugins_mpi_la_LIBADD = $(MPI_LIBS) -ldl
endif
