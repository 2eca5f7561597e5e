have_cuda=no
