/* `runner check-plugin` on back ends. */
#include "support.h"

SUITE(conformance);

#define CHECK_FAULTY "runner check-plugin $BUILD/tests/plugins/.libs/faulty.so backend.faulty."

Test(conformance, the_back_end_under_test_passes)
{
    const char *out = succeeds("runner check-plugin $(find $BUILD/plugins/.libs "
                               "$BUILD/tests/plugins/.libs -name ${RUNNER_TEST_BACKEND:-cpu}.so)")
                          .out;

    assert_has(out, "ok    it matches the reference in batch norm across ranks");
    assert_has(out, "ok    a resumed run ends as an unbroken one does");
}

Test(conformance, each_defect_is_named)
{
    const char *cases[][2] = {
        {"overrun", "in transpose: it wrote outside y"},
        {"missing", "in temporal shift: it has no shift"},
        {"drift", "differs from one call to the next"},
        {"forget", "in linear layers: y[0] is"},
        {"rough", "in convolution with any window and groups: y["},
        {"crash", "crashed (illegal instruction) at pooling"},
        {"alone", "in batch norm across ranks: "},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_has(exits(1, CHECK_FAULTY "defect=%s", cases[i][0]).out, cases[i][1]);
}

Test(conformance, a_stated_precision_widens_the_tolerance)
{
    succeeds(CHECK_FAULTY "defect=rough backend.faulty.precision=8");
    assert_has(exits(1, CHECK_FAULTY "defect=rough backend.faulty.precision=11").out, "FAIL");
    assert_has(exits(1, CHECK_FAULTY "defect=forget backend.faulty.precision=8").out, "linear");
}
