// What the host model sends through the seam, on the functional hardware.

#include "host/host.h"

#include <algorithm>
#include <map>

#include "host/kernel.h"
#include "sim/functional.h"
#include "tests/support/helpers.h"
#include "trace/live_ranges.h"
#include "trace/recorder.h"

namespace iommusim::test {
namespace {

using trace::Op;
using trace::Operation;
using Operations = std::vector<Operation>;
namespace flag = trace::flag;

struct Collector final : trace::Sink {
    void write(const Operation& operation) override { operations.push_back(operation); }
    void finish(const std::vector<std::string>& /*notes*/) override {}

    Operations operations;
};

Operations operations_of(const Keys& keys) {
    const config::Config config =
        configure({"run.warmup=0", "run.duration=3ms", "workload.cores=2", "nic.link_rate=25Gbps"}, keys);
    const auto host = host::make_host(config);
    sim::FunctionalHardware hardware(config, std::chrono::nanoseconds{700});
    Collector collector;
    trace::Recorder recorder(hardware, collector);
    while (hardware.step(*host, recorder)) {
    }
    return collector.operations;
}

template <class Wanted>
Operations only(Operations operations, const Wanted& wanted) {
    std::erase_if(operations, [&](const Operation& operation) { return !wanted(operation); });
    return operations;
}

Operations only(const Operations& operations, Op op) {
    return only(operations, [&](const Operation& operation) { return operation.op == op; });
}

std::size_t posted_in_prologue(const Keys& keys) {
    return only(operations_of(keys),
                [](const Operation& each) {
                    return each.op == Op::post && each.ring == 0 && each.time == Time{};
                })
        .size();
}

TEST(Driver, FillsItsRingAsMlx5Does) {
    EXPECT_EQ(posted_in_prologue({"nic.mtu=4000", "nic.ring_size=256"}), 448U);
    EXPECT_EQ(posted_in_prologue({"nic.mtu=4000", "nic.ring_size=2048"}), 4032U);
    EXPECT_EQ(posted_in_prologue({"nic.mtu=9000", "nic.ring_size=256"}), 960U);
    EXPECT_EQ(posted_in_prologue({"nic.descriptor_pages=1", "nic.ring_size=256"}), 255U);
}

TEST(Driver, AcknowledgesEveryNthPacket) {
    const Operations operations = operations_of({"workload.flows=1", "workload.ack_every=10"});
    const std::size_t acks =
        only(operations, [](const Operation& each) { return each.has(flag::ack); }).size();
    EXPECT_GT(acks, 100U);
    EXPECT_EQ(acks, only(operations, Op::deliver).size() / 10);
}

TEST(Protection, OffMapsNothing) {
    const Operations operations = operations_of({"protection=off"});
    EXPECT_EQ(operations.front().op, Op::bypass);
    EXPECT_TRUE(only(operations, Op::map).empty());
    EXPECT_FALSE(only(operations, Op::deliver).empty());
}

TEST(Protection, LinuxStrictInvalidatesEachPageWithoutTheHintBeforeItReturns) {
    const Operations steps = only(operations_of({"workload.cores=1"}), [](const Operation& each) {
        return each.op == Op::unmap || each.op == Op::invalidate || each.op == Op::await_wait ||
               each.op == Op::unmap_return;
    });
    ASSERT_GT(steps.size(), 4000U);
    for (std::size_t at = 0; at + 3 < steps.size(); at += 4) {
        ASSERT_EQ((std::vector{steps[at].op, steps[at + 1].op, steps[at + 2].op, steps[at + 3].op}),
                  (std::vector{Op::unmap, Op::invalidate, Op::await_wait, Op::unmap_return}));
        ASSERT_EQ(invalidated_pages(steps[at + 1]), steps[at].pages());
        ASSERT_EQ(steps[at + 1].flags, flag::drain);
    }
}

TEST(Protection, FastAndSafeInvalidatesADescriptorAtOnceWithTheHint) {
    const Operations invalidations =
        only(operations_of({"protection=fast-and-safe", "workload.ack_every=0"}), Op::invalidate);
    ASSERT_GT(invalidations.size(), 20U);
    for (const Operation& invalidation : invalidations) {
        EXPECT_EQ(invalidation.count, 6U);
        EXPECT_TRUE(invalidation.has(flag::hint));
    }
}

TEST(Protection, FastAndSafeDropsTheHintWhenATableIsReclaimed) {
    const Operations invalidations =
        only(operations_of({"protection=fast-and-safe", "workload.ack_every=0", "nic.descriptor_pages=512"}),
             Op::invalidate);
    ASSERT_FALSE(invalidations.empty());
    for (const Operation& invalidation : invalidations) EXPECT_FALSE(invalidation.has(flag::hint));
}

TEST(Protection, AMaskAboveTheLimitFlushesTheDomain) {
    const Operations operations =
        operations_of({"protection=fast-and-safe", "workload.ack_every=0", "invalidation.max_mask=5"});
    EXPECT_TRUE(only(operations, Op::invalidate).at(0).has(flag::all_pages));
}

std::ptrdiff_t unmaps_before_first_flush(const Operations& operations) {
    const auto flush = std::ranges::find(operations, Op::invalidate, &Operation::op);
    return std::count_if(operations.begin(), flush,
                         [](const Operation& each) { return each.op == Op::unmap_return; });
}

TEST(Protection, DeferredModesFlushWhenTheirQueueIsFull) {
    EXPECT_EQ(unmaps_before_first_flush(operations_of({"protection=linux-deferred", "workload.cores=1"})),
              255);
    EXPECT_EQ(unmaps_before_first_flush(operations_of({"protection=rbtree-deferred", "workload.cores=1"})),
              250);
    EXPECT_GT(unmaps_before_first_flush(operations_of({"protection=linux-deferred", "workload.cores=8"})),
              500);
}

TEST(Protection, DeferredModesFlushOnTheirTimer) {
    for (const std::string protection : {"linux-deferred", "eiovar-deferred"}) {
        const Operations operations =
            operations_of({"protection=" + protection, "workload.offered_load=1Gbps",
                           "invalidation.timeout=1ms", "workload.ack_every=1"});
        const Time waited =
            only(operations, Op::invalidate).at(0).time - only(operations, Op::unmap).at(0).time;
        EXPECT_NEAR(to_microseconds(waited), 1000, 1);
    }
}

class AnyScheme : public testing::TestWithParam<std::tuple<std::string, std::string, bool>> {};

TEST_P(AnyScheme, ReusesAnAddressOnlyAfterItsInvalidationIsDone) {
    const auto& [allocator, policy, ranged] = GetParam();
    trace::LiveRanges dirty;
    /// By the number of its wait: what each invalidation covered when it was submitted.
    std::map<std::uint64_t, std::vector<PageRange>> covered;
    trace::LiveRanges uncovered;
    std::uint64_t waits = 0;
    for (const Operation& operation : operations_of(
             {"iova.allocator=" + allocator, "invalidation.policy=" + policy, "workload.direction=both",
              std::string("invalidation.ranged_unmap=") + (ranged ? "true" : "false"),
              "invalidation.timeout=200us"})) {
        if (operation.op == Op::map) {
            ASSERT_FALSE(dirty.overlaps(operation.pages()));
        } else if (operation.op == Op::unmap) {
            dirty.add(operation.pages());
            uncovered.add(operation.pages());
        } else if (operation.op == Op::invalidate) {
            ++waits;
            for (const auto& piece : uncovered.remove(invalidated_pages(operation)))
                covered[waits].push_back(piece.pages);
        } else if (operation.op == Op::await_wait) {
            for (const PageRange pages : covered[operation.count]) dirty.remove(pages);
        }
    }
    EXPECT_GT(waits, 5U);
}

INSTANTIATE_TEST_SUITE_P(Registered, AnyScheme,
                         testing::Combine(testing::ValuesIn(iova::Allocators::names()),
                                          testing::ValuesIn(host::InvalidationPolicies::names()),
                                          testing::Bool()));

}  // namespace
}  // namespace iommusim::test
