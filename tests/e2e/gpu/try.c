/* The bundle's `try`, around a program that goes wrong in several ways. */
#include "support.h"

SUITE(cuda_try);

Test(cuda_try, it_goes_on_past_failures_and_ends_in_time_with_a_report)
{
    succeeds("mkdir trial && cp $SOURCE/packaging/bundle/try . && "
             "cp $SOURCE/packaging/bundle/steps.sh trial");
    write_file("runner", "#!/bin/sh\n"
                         "case $* in\n"
                         "--plugins*) printf 'status ok\\norigin x.so\\ndevice a GPU\\n' ;;\n"
                         "check-plugin*bfloat16) echo 'FAIL  y[3] is 7'; exit 1 ;;\n"
                         "bench*/small.ini*) printf 'samples_per_s 90\\ndetours slowly\\n' ;;\n"
                         "bench*resnet50*) echo 'half way'; exec sleep 100 ;;\n"
                         "esac\n");
    write_file("python", "#!/bin/sh\necho samples_per_s 45\n");
    const char *summary =
        exits(1, "chmod +x runner python && PYTHON=./python timeout 60 ./try --seconds 8").out;
    const char *report = read_file("try-report.txt");

    assert_has(summary, "FAIL  bfloat16: conformance: exit status 1\n");
    assert_has(summary, "ok    tf32: conformance\n");
    assert_has(summary, "SLOW  slowly\n");
    assert_has(summary, "MISS  to PyTorch (eager), in samples/s: 90 to 45, or 2.00x (target 3)\n");
    assert_has(summary, "FAIL  resnet50 at batch 256, bfloat16: it runs: out of time\n");
    assert_has(summary, "FAIL  mobilenetv3 at batch 128, bfloat16: it runs: not started");
    assert_has(report, "MISS  to PyTorch (eager)");
    assert_has(report, "\nFAIL  y[3] is 7\n");
    assert_has(report, "backend.cuda.deterministic=no\nhalf way\n");
}
