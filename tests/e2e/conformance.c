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
    const char *out = exits(1, CHECK_FAULTY "precision=11").out;

    assert_has(out, "in transpose: it wrote outside y");
    assert_has(out, "ok    it matches the reference in temporal shift, which it declines");
    assert_has(out, "differs from one call to the next");
    assert_has(out, "in linear layers: y[0] is");
    assert_has(out, "in depthwise convolution: y[");
    assert_has(out, "in batch norm across ranks: ");
    assert_has(out, "ok    it matches the reference in batch norm in splits");
    assert_has(exits(1, CHECK_FAULTY "crashes=yes").out,
               "crashed (illegal instruction) at activations");
}

Test(conformance, a_stated_precision_excuses_rounding_and_nothing_else)
{
    const char *out = exits(1, CHECK_FAULTY "precision=8").out;

    assert_has(out, "ok    it matches the reference in depthwise convolution");
    assert_has(out, "FAIL  it matches the reference in linear layers");
}
