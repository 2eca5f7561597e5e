/* What differs between versions and builds of the libraries, and between kernels. Stand-ins play
 * those that are not installed; `make libraries-check` runs these tests on the real ones. */
#include "pictures.h"
#include "ranks.h"
#include "v1.h"

#include <sched.h>

SUITE(libraries);

#define PRELOADED "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$PWD/a.out "
#define RANK " ./a.out $BUILD/plugins/.libs/mpi.so "

static int own_processors(void)
{
    cpu_set_t allowed;

    cr_assert_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    return CPU_COUNT(&allowed);
}

static void build_rank(void)
{
    needs_mpi();
    succeeds(STAND_IN "rank.c $BUILD_CFLAGS");
}

Test(libraries, sums_of_every_short_length_are_right)
{
    build_rank();
    for (int ranks = 3; ranks <= 5; ranks++)
        succeeds(MPIRUN "-n %d" RANK "1 12 30", ranks);
}

/* On 8 ranks, 2 log P is 6, and a ring takes 14. */
Test(libraries, a_short_sum_takes_log_p_rounds)
{
    enum { SUMS = 200 };

    build_rank();
    succeeds("%s" RANK "1 1 %d",
             "ASAN_OPTIONS=detect_leaks=0 timeout 200 mpirun -n 8 --allow-run-as-root "
             "--oversubscribe --mca pml ob1,monitoring --mca btl self,vader " ON_LOOPBACK
             "--mca mpi_yield_when_idle 1 "
             "--mca pml_monitoring_enable 1 --mca pml_monitoring_enable_output 3 "
             "--mca pml_monitoring_filename sent",
             SUMS);
    const double messages = number_after(
        succeeds("awk '/^[EI]\\t/ { n += $6 } END { print \"sent\", n }' sent.0.prof").out, "sent");

    assert_near(messages / SUMS, 6, 1);
}

static double processors_of(const char *command)
{
    return number_after(succeeds("%s", command).out, "processors");
}

Test(libraries, only_a_binding_that_nobody_asked_for_is_undone)
{
    build_rank();
    if (own_processors() < 2)
        cr_skip_test("this needs two processors");
    assert_near(processors_of(MPIRUN "-n 1" RANK "1 1 0"), own_processors(), 0);
    assert_near(processors_of(MPIRUN "-n 1 --bind-to hwthread" RANK "1 1 0"), 1, 0);
}

Test(libraries, open_mpi_5_is_asked_who_chose_the_binding)
{
#define LAUNCHED " PRTE_LAUNCHED=1 PMIX_NAMESPACE=job OMPI_COMM_WORLD_SIZE=2 ./a.out"
    if (own_processors() < 2)
        cr_skip_test("this needs two processors");
    succeeds(STAND_IN "prrte.c $SOURCE/plugins/comms/mpi/binding.c -rdynamic -ldl");
    assert_near(processors_of("BINDTO=CORE:IF-SUPPORTED MAPBY=BYCORE:NOOVERSUBSCRIBE" LAUNCHED),
                own_processors(), 0);
    assert_near(processors_of("BINDTO=CORE MAPBY=BYCORE:NOOVERSUBSCRIBE" LAUNCHED), 1, 0);
    assert_near(processors_of("BINDTO=CORE:IF-SUPPORTED MAPBY=BYUSER" LAUNCHED), 1, 0);
    assert_near(processors_of(LAUNCHED), 1, 0);
}

/* The products are large enough for OpenBLAS to share out. */
static const char *train_wide(const char *environment, const char *folder)
{
    write_file("wide.ini", "[config]\nbase = tiny.ini\n"
                           "[run]\nbackend = cpu\nthreads = 1\n"
                           "[model.cls_head]\nfc = linear out=999\nfc2 = linear out=333\n"
                           "fc3 = linear out=classes\n"
                           "[train]\nepochs = 1\nbatch = 25\n");
    return succeeds("%s runner train wide.ini run.dir=%s", environment, folder).err;
}

Test(libraries, the_weights_do_not_depend_on_the_processors_at_hand)
{
    train_wide(text("taskset -c %d", sched_getcpu()), "one");
    train_wide("", "all");
    assert_near(checkpoint_difference("all/last.safetensors", "one/last.safetensors", true), 0, 0);
}

/* A single real thread plays all the workers in turn, so the first takes the others' work. */
Test(libraries, the_weights_do_not_depend_on_which_thread_takes_what)
{
    const char *train = "runner train runner://models/resnet18.ini data.train=photos data.size=96 "
                        "run.backend=cpu run.threads=3 train.batch=6 train.iters=2 "
                        "hook.report.enabled=no";

    write_photos("photos", "ab", 3, 1);
    succeeds("OMP_THREAD_LIMIT=1 %s run.dir=one && %s run.dir=all", train, train);
    assert_near(checkpoint_difference("all/last.safetensors", "one/last.safetensors", true), 0, 0);
}

Test(libraries, openblas_is_never_left_to_start_a_team)
{
    succeeds(STAND_IN "openblas.c -shared -fPIC");
    const char *said =
        train_wide("CPU_MODULE=$BUILD/plugins/.libs/cpu.so OMP_NUM_THREADS=4 " PRELOADED, "run");

    assert_has(said, "one thread");
    assert_lacks(said, "a team");
}

Test(libraries, a_value_may_be_longer_than_inihs_buffer)
{
    const char *classes = "0, 1, 2", *layer = text("%0196d", 7);

    for (int i = 3; i < 60; i++)
        classes = text("%s, \"class ; number %d\"", classes, i);
    succeeds(STAND_IN "inih.c -shared -fPIC");
    write_file("long.ini", text("[config]\nbase = tiny.ini\n[data]\nclasses = %s ; a comment\n"
                                "[model.backbone]\n%s = relu\n[train]\nepochs =%300s1\n",
                                classes, layer, ""));
    assert_has(succeeds(PRELOADED "runner train long.ini run.dir=a").err, "short lines");
    const char *config = succeeds(PRELOADED "runner config a/config.ini").out;

    assert_has(config, "class ; number 59\"\n");
    assert_has(config, text("\n%s = relu\n", layer));
    assert_has(config, "\nepochs = 1\n");
    succeeds(PRELOADED "runner predict a/last.safetensors val-images-idx3-ubyte");
    write_file("bad.ini", text("[data]\n\n%0300d\n", 1));
    fails(2, "bad.ini:3: expected 'key = value'", PRELOADED "runner config bad.ini");
}

/* `limit` leaves one processor and 500 MiB, in the groups that the two kernel files lead to. */
static void assert_limited(const char *groups, const char *mounts, const char *limit)
{
    const char *train = PRELOADED "runner train tiny.ini run.backend=cpu run.threads=0";

    succeeds("rm -rf fs; mkdir -p fs/cpu,cpuacct/job/step fs/memory/job/step fs/job/step");
    succeeds("printf '%s' >cgroup; printf \"%s\" >mountinfo; cd fs; %s", groups, mounts, limit);
    assert_has(succeeds("%s", train).err, ", 1 thread\n");
    const char *said = exits(2,
                             "%s model.cls_head.fc='linear out=9999999' "
                             "model.cls_head.fc2='linear out=classes'",
                             train)
                           .err;

    assert_near(number_after(said, "activations) and "), 500, 0);
}

#define V1_MOUNTS(root) \
    "1 0 0:1 / $PWD/fs/cpuset rw - cgroup cgroup rw,cpuset\n" \
    "2 0 0:2 " root " $PWD/fs/cpu,cpuacct rw shared:5 - cgroup cgroup rw,cpu,cpuacct\n" \
    "3 0 0:3 " root " $PWD/fs/memory rw - cgroup cgroup rw,memory\n"
#define V1_LIMITS(group) \
    "echo 100000 | tee cpu,cpuacct" group "/cpu.cfs_quota_us >cpu,cpuacct" group \
    "/cpu.cfs_period_us; echo -1 >cpu,cpuacct/job/step/cpu.cfs_quota_us; " \
    "echo 9223372036854771712 >memory/job/step/memory.limit_in_bytes; cd memory" group "; " \
    "echo 629145600 >memory.limit_in_bytes; printf 'rss 0\ntotal_rss 104857600\n' >memory.stat"
#define V1_GROUPS(group) "5:cpuset:/\n4:memory:" group "\n3:cpu,cpuacct:" group "\n0::/\n"

Test(libraries, the_limits_of_nested_control_groups_are_read)
{
    succeeds(STAND_IN "control_groups.c -shared -fPIC");
    assert_limited(V1_GROUPS("/job/step"), V1_MOUNTS("/"), V1_LIMITS("/job"));
    assert_limited(V1_GROUPS("/docker/1"), V1_MOUNTS("/docker/1"), V1_LIMITS(""));
    assert_limited(V1_GROUPS("/docker/1/job/step"), V1_MOUNTS("/docker/1"), V1_LIMITS("/job"));
    assert_limited("0::/job/step\n", "1 0 0:1 / $PWD/fs rw - cgroup2 cgroup2 rw\n",
                   "cd job; echo max >step/memory.max; echo 100000 100000 >cpu.max; "
                   "echo 629145600 >memory.max; echo anon 104857600 >memory.stat");
}
