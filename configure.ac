AC_PREREQ([2.69])
AC_INIT([runner], [1.1.0])

dnl Autoconf tidies up with `rm -f core`, which complains about our folder of that name.
rm() {
    for rm_argument; do
        shift
        test "$rm_argument" = core || set -- "$[@]" "$rm_argument"
    done
    command rm "$[@]"
}

AC_CONFIG_SRCDIR([include/runner/plugin.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wno-portability -Wno-syntax])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O3 -g}"
AC_PROG_CC
AC_PROG_LN_S
AM_PROG_AR
LT_INIT([dlopen disable-static])
AC_CANONICAL_HOST
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])
PKG_CHECK_MODULES([UTF8PROC], [libutf8proc])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([OPENBLAS], [openblas])
PKG_CHECK_MODULES([IMAGE], [libjpeg libpng libexif libtiff-4 >= 4.5 libwebp libwebpdemux stb])
PKG_CHECK_MODULES([THUMBNAIL], [stb nettle])
PKG_CHECK_MODULES([ISAL], [libisal])
PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing])])

dnl RUNNER_OPTIONAL(name, NAME, pkg-config modules, what for): used if found, unless told otherwise.
AC_DEFUN([RUNNER_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $4])])
    have_$1=no
    AS_IF([test "$with_$1" != no], [PKG_CHECK_MODULES([$2], [$3], [have_$1=yes], [:])])
    AS_IF([test "$with_$1$have_$1" = yesno], [AC_MSG_ERROR([--with-$1 needs $3])])
    AM_CONDITIONAL([HAVE_$2], [test "$have_$1" = yes])
])
RUNNER_OPTIONAL([ffmpeg], [FFMPEG], [libavformat libavcodec libavutil libswscale], [video files])
RUNNER_OPTIONAL([heif], [HEIF], [libheif >= 1.15], [HEIC and AVIF pictures])
RUNNER_OPTIONAL([gif], [GIF], [libgif], [GIF pictures])
AC_ARG_WITH([pnm], [AS_HELP_STRING([--without-pnm], [build without PBM, PGM and PPM pictures])],
    [], [with_pnm=yes])
AM_CONDITIONAL([HAVE_PNM], [test "$with_pnm" != no])
RUNNER_OPTIONAL([mpi], [MPI], [ompi-c], [runs on several ranks])
RUNNER_OPTIONAL([curl], [CURL], [libcurl >= 7.85 nettle], [downloads of pretrained models])
m4_include([plugins/backends/cuda/configure.m4])

PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])
AC_CHECK_LIB([csv], [csv_parse], [:], [AC_MSG_ERROR([libcsv is missing])])
AC_CHECK_LIB([ltdl], [lt_dlopenadvise], [:], [AC_MSG_ERROR([libltdl is missing])])

AC_OPENMP
AS_IF([test -z "$OPENMP_CFLAGS"], [AC_MSG_ERROR([$CC has no OpenMP support; clang needs libomp])])

AC_ARG_ENABLE([strict], [AS_HELP_STRING([--enable-strict], [more warnings, and as errors])])
AM_CONDITIONAL([STRICT], [test "$enable_strict" = yes])
AC_CHECK_DECL([__clang__], [have_clang=yes])
AM_CONDITIONAL([CLANG], [test "$have_clang" = yes])

dnl Outside the system's own prefix, the loader would not find librunner unaided.
AS_IF([test "$prefix" != /usr], [AC_SUBST([PC_RPATH], ['-Wl,-rpath,${libdir} '])])

AC_CONFIG_FILES([Makefile runner.pc:packaging/runner.pc.in
	runner-uninstalled.pc:packaging/runner-uninstalled.pc.in])
AC_OUTPUT

cat <<SUMMARY

runner $PACKAGE_VERSION
  prefix                    $prefix
  compiler                  $CC $CFLAGS
  video files (FFmpeg)      $have_ffmpeg
  HEIC and AVIF (libheif)   $have_heif
  GIF (giflib)              $have_gif
  PBM, PGM and PPM          $with_pnm
  downloads (libcurl)       $have_curl
  several ranks (Open MPI)  $have_mpi
  NVIDIA GPUs (CUDA)        $have_cuda
  tests (Criterion)         $have_criterion

SUMMARY
