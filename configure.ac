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

dnl RUNNER_LINKS(NAME, header, function, compiler's flags, linker's flags, if so, if not): for a
dnl library that has no pkg-config file. If it is there, the flags become NAME_CFLAGS and NAME_LIBS.
AC_DEFUN([RUNNER_LINKS], [
    AC_MSG_CHECKING([for $3 in $5])
    saved_cppflags=$CPPFLAGS saved_libs=$LIBS
    CPPFLAGS="$CPPFLAGS $4" LIBS="$5 $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <$2>], [void *volatile f = (void *)$3; return !f;])],
        [links=yes $1_CFLAGS="$4" $1_LIBS="$5"], [links=no])
    CPPFLAGS=$saved_cppflags LIBS=$saved_libs
    AC_MSG_RESULT([$links])
    AS_IF([test $links = yes], [$6], [$7])
])

dnl RUNNER_MODULES(NAME, pkg-config modules, if not): sets `found`.
AC_DEFUN([RUNNER_MODULES], [PKG_CHECK_MODULES([$1], [$2], [found=yes], [found=no; $3])])

dnl RUNNER_REQUIRED(what it needs, check that sets `found`). All that are missing are named at once.
missing=
AC_DEFUN([RUNNER_REQUIRED], [
    $2
    test $found = yes || missing="${missing:+$missing, }$1"
])

dnl Fedora and RHEL have no openblas.pc. Their headers are in a folder that the compiler does not
dnl search, and their plain libopenblas has no threads.
AC_DEFUN([RUNNER_FIND_OPENBLAS], [RUNNER_MODULES([OPENBLAS], [openblas], [
    folder=$(echo '@%:@include <openblas/cblas.h>' | $CC $CPPFLAGS -E - 2>/dev/null |
        $SED -n 's|^@%:@ 1 "\(.*/openblas\)/cblas.h".*|\1|p')
    for library in openblaso openblasp openblas; do
        RUNNER_LINKS([OPENBLAS], [cblas.h], [openblas_get_parallel], [${folder:+-I$folder}],
            [-l$library], [found=yes; break])
    done
])])

RUNNER_REQUIRED([libltdl], [AC_CHECK_LIB([ltdl], [lt_dlopenadvise], [found=yes], [found=no])])
RUNNER_REQUIRED([inih], [RUNNER_MODULES([INIH], [inih])])
RUNNER_REQUIRED([Jansson 2.13 or later], [RUNNER_MODULES([JANSSON], [jansson >= 2.13])])
dnl The pkg-config file of xxHash 0.8.0 gives no version.
RUNNER_REQUIRED([xxHash 0.8 or later], [
    RUNNER_MODULES([XXHASH], [libxxhash], [XXHASH_LIBS=-lxxhash])
    RUNNER_LINKS([XXHASH], [xxhash.h], [XXH3_128bits], [$XXHASH_CFLAGS], [$XXHASH_LIBS],
        [found=yes], [found=no])
])
RUNNER_REQUIRED([utf8proc], [RUNNER_MODULES([UTF8PROC], [libutf8proc])])
RUNNER_REQUIRED([libcsv], [AC_CHECK_LIB([csv], [csv_parse], [found=yes], [found=no])])
RUNNER_REQUIRED([OpenBLAS], [RUNNER_FIND_OPENBLAS])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([these libraries or their headers are missing: $missing])])

dnl conda and Spack put the header of GNU libiconv beside these, where it hides the C library's.
RUNNER_LINKS([ICONV], [iconv.h], [iconv_open], [$JANSSON_CFLAGS $XXHASH_CFLAGS $UTF8PROC_CFLAGS],
    [-lc], [ICONV_LIBS=], [ICONV_LIBS=-liconv])
AC_SUBST([ICONV_LIBS])

dnl Outside Debian, stb is headers alone, and plugins/stb compiles them.
RUNNER_MODULES([STB], [stb])
have_stb=$found
AS_IF([test $found = no], [AC_CHECK_HEADER([stb/stb_image.h],
    [AC_CHECK_HEADER([stb/stb_image_write.h], [have_stb=yes])])])
AM_CONDITIONAL([COMPILE_STB], [test $found$have_stb = noyes])

dnl New versions of protobuf-c deprecate protoc-c, and Debian's old ones come without protoc.
AC_ARG_VAR([PROTOC], [the compiler of protocol buffers, which must take --c_out])
AC_CHECK_PROG([protoc_names], [protoc-gen-c], [protoc protoc-c], [protoc-c])
AC_CHECK_PROGS([PROTOC], [$protoc_names])
AC_DEFINE_UNQUOTED([PROTOC], ["$PROTOC"])

dnl RUNNER_OPTIONAL(name, what it gives, what it needs, check that sets `found`): built if found,
dnl unless told otherwise. It is HAVE_NAME to the Makefile and to C.
left_out= summary=
AC_DEFUN([RUNNER_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $2])])
    found=no
    AS_IF([test "$with_$1" != no], [$4])
    AS_CASE([$found,$with_$1],
        [yes,*], [verdict=yes; AC_DEFINE(m4_toupper([HAVE_$1]))],
        [no,yes], [AC_MSG_ERROR([--with-$1 needs $3])],
        [no,no], [verdict=no],
        [verdict='no: needs $3'])
    have_$1=$found
    test $found = yes || left_out="$left_out $1"
    AM_CONDITIONAL(m4_toupper([HAVE_$1]), [test "$have_$1" = yes])
    summary=$(printf '%s\n  %-12s %-32s %s' "$summary" '$1' '$2' "$verdict")
])

dnl Without libexif, a photo would be read lying on its side.
RUNNER_OPTIONAL([jpeg], [JPEG pictures], [libjpeg and libexif],
    [RUNNER_MODULES([JPEG], [libjpeg libexif])])
RUNNER_OPTIONAL([png], [PNG pictures], [libpng 1.6.32 or later and libexif],
    [RUNNER_MODULES([PNG], [libpng >= 1.6.32 libexif])])
RUNNER_OPTIONAL([webp], [WebP pictures], [libwebp, libwebpdemux and libexif],
    [RUNNER_MODULES([WEBP], [libwebp libwebpdemux libexif])])
AM_CONDITIONAL([HAVE_EXIF], [test $have_jpeg$have_png$have_webp != nonono])
RUNNER_OPTIONAL([tiff], [TIFF pictures], [libtiff 4.1 or later],
    [RUNNER_MODULES([TIFF], [libtiff-4 >= 4.1])])
RUNNER_OPTIONAL([bmp], [BMP pictures], [stb], [found=$have_stb])
RUNNER_OPTIONAL([heif], [HEIC and AVIF pictures], [libheif 1.15 or later],
    [RUNNER_MODULES([HEIF], [libheif >= 1.15])])
RUNNER_OPTIONAL([gif], [GIF pictures], [giflib 5], [RUNNER_MODULES([GIF], [libgif],
    [RUNNER_LINKS([GIF], [gif_lib.h], [DGifExtensionToGCB], [], [-lgif], [found=yes])])])
RUNNER_OPTIONAL([pnm], [PBM, PGM and PPM pictures], [nothing], [found=yes])
RUNNER_OPTIONAL([idx], [IDX files], [zlib], [RUNNER_MODULES([ZLIB], [zlib])])
RUNNER_OPTIONAL([ffmpeg], [video files], [the libraries of FFmpeg 4.3 or later],
    [RUNNER_MODULES([FFMPEG], [libavformat >= 58.45 libavcodec libavutil libswscale])])
RUNNER_OPTIONAL([thumbnails], [pictures in the report], [stb and Nettle],
    [AS_IF([test $have_stb = yes], [RUNNER_MODULES([NETTLE], [nettle])])])
RUNNER_OPTIONAL([explain], [heat maps of predictions], [stb], [found=$have_stb])
RUNNER_OPTIONAL([onnx], [export to ONNX], [protobuf-c and its compiler],
    [AS_IF([test -n "$PROTOC"], [RUNNER_MODULES([PROTOBUF_C], [libprotobuf-c])])])
RUNNER_OPTIONAL([tensorboard], [logs for TensorBoard], [ISA-L, protobuf-c and its compiler],
    [AS_IF([test -n "$PROTOC"], [RUNNER_MODULES([TENSORBOARD], [libprotobuf-c libisal])])])
RUNNER_OPTIONAL([curl], [downloads of pretrained models], [libcurl 7.62 or later and Nettle],
    [RUNNER_MODULES([CURL], [libcurl >= 7.62 nettle])])
RUNNER_OPTIONAL([mpi], [runs on several ranks], [Open MPI], [RUNNER_MODULES([MPI], [ompi-c])])
m4_include([plugins/backends/cuda/configure.m4])
AC_SUBST([LEFT_OUT], [$left_out])
AC_DEFINE_UNQUOTED([LEFT_OUT], ["$left_out"])

dnl Nearly every test feeds on IDX files, or on PNGs that stb writes.
RUNNER_MODULES([CRITERION], [criterion])
AS_IF([test $found$have_stb$have_idx$have_jpeg$have_png = yesyesyesyesyes], [tests=yes],
    [tests='no: needs Criterion, stb, and idx, jpeg and png above'])
AM_CONDITIONAL([HAVE_CRITERION], [test "$tests" = yes])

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
  prefix       $prefix
  compiler     $CC $CFLAGS
$summary
  cuda         NVIDIA GPUs                      $have_cuda
  tests        make check                       $tests

SUMMARY
