dnl The cuda back end is built if nvcc and the headers of cuDNN, cuBLAS and NCCL are found. It links
dnl only the static runtime, and loads the other libraries when it is opened.
AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [build without the back end for NVIDIA GPUs])])
AC_ARG_VAR([NVCC], [NVIDIA's CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [its flags; the default is code for the H100, and PTX for every other GPU])
: "${NVCCFLAGS=--gpu-architecture=compute_75 --gpu-code=sm_90,compute_75}"

have_cuda=no
AS_IF([test "$with_cuda" != no],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:${CUDA_HOME:-/usr/local/cuda}/bin])])
AS_IF([test "$with_cuda" != no && test -n "$NVCC"], [
    cuda_root=$(dirname "$(dirname "$(readlink -f "$(command -v "$NVCC")")")")
    AS_IF([test "$cuda_root" != /usr], [
        CUDA_CFLAGS="-isystem $cuda_root/include"
        CUDA_LIBS="-L$cuda_root/lib64 -L$cuda_root/lib"
    ])
    CUDA_LIBS="$CUDA_LIBS -lcudart_static -ldl -lrt -lpthread"

    AC_MSG_CHECKING([for CUDA 12 or later with cuDNN 9, cuBLAS and NCCL])
    cuda_saved_cflags=$CFLAGS cuda_saved_libs=$LIBS
    CFLAGS="$CFLAGS $CUDA_CFLAGS" LIBS="$LIBS $CUDA_LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[
        #include <cublasLt.h>
        #include <cudnn.h>
        #include <nccl.h>
        _Static_assert(CUDART_VERSION >= 12000 && CUDNN_MAJOR >= 9, "too old");
    ]], [[return cudaDeviceSynchronize();]])], [
        dnl nvcc refuses a host compiler that is missing or newer than it knows.
        : >conftest.cu
        AS_IF([$NVCC $NVCCFLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1], [have_cuda=yes])
        rm -f conftest.cu conftest.o
    ])
    CFLAGS=$cuda_saved_cflags LIBS=$cuda_saved_libs
    AC_MSG_RESULT([$have_cuda])
])
AS_IF([test "$with_cuda$have_cuda" = yesno],
    [AC_MSG_ERROR([--with-cuda needs a working nvcc, cuDNN, cuBLAS and NCCL; see config.log])])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([CUDA_LIBS])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
