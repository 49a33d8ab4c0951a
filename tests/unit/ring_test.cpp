#include "device/ring.h"

#include "tests/support/helpers.h"

namespace iommusim::test {
namespace {

using device::Piece;

/// Page n of the ring is at IOVA n MiB, so that no two are adjacent.
device::Ring filled_ring(std::uint64_t descriptors, std::uint64_t pages, Bytes stride,
                         trace::Flags flags = 0) {
    device::Ring ring({.size = 16, .unit = stride, .flags = flags});
    ring.add_area({.size = page_bytes});
    ring.add_area({.size = page_bytes, .flags = trace::flag::completions});
    for (std::uint64_t page = 0; page < descriptors * pages; ++page) {
        ring.post({.iova = page << 20,
                   .size = page_bytes,
                   .flags = (page + 1) % pages == 0 ? 0 : trace::flag::more});
    }
    ring.publish();
    return ring;
}

using Writes = std::vector<std::pair<Address, Bytes>>;

Writes receive(device::Ring& ring, Bytes frame) {
    std::vector<Piece> pieces;
    ring.receive(frame, pieces);
    Writes writes;
    for (const Piece& piece : pieces) writes.emplace_back(piece.data.iova, piece.data.size);
    return writes;
}

TEST(Ring, AFrameOfMtu4000FillsOnePageUntilAShortOneShiftsTheRest) {
    device::Ring ring = filled_ring(1, 64, 256);
    EXPECT_EQ(receive(ring, 4014), (Writes{{0, 4014}}));
    EXPECT_EQ(receive(ring, 66), (Writes{{1 << 20, 66}}));
    EXPECT_EQ(receive(ring, 4014), (Writes{{(1 << 20) + 256, 3840}, {2 << 20, 174}}));
}

TEST(Ring, ADescriptorHolds28FramesOfMtu9000AndThenAFiller) {
    device::Ring ring = filled_ring(2, 64, 256);
    for (int frame = 0; frame < 28; ++frame) EXPECT_EQ(receive(ring, 9014).size(), 3U);
    EXPECT_EQ(ring.used(), 0U);
    EXPECT_EQ(receive(ring, 9014), (Writes{{0, 0}, {64 << 20, 4096}, {65 << 20, 4096}, {66 << 20, 822}}));
    EXPECT_EQ(ring.used(), 1U);
}

TEST(Ring, AFrameDoesNotFitIfOnlyAShortRemainderIsPublished) {
    const device::Ring ring = filled_ring(1, 2, 256);
    EXPECT_TRUE(ring.fits(8192));
    EXPECT_FALSE(ring.fits(8193));
}

TEST(Ring, SinglePageDescriptorsTakeOnePacketEachAndScatterALargerOne) {
    device::Ring ring = filled_ring(4, 1, 0, trace::flag::scatter);
    EXPECT_EQ(receive(ring, 100), (Writes{{0, 100}}));
    EXPECT_FALSE(ring.fits((3 * page_bytes) + 1));
    EXPECT_EQ(receive(ring, 9014), (Writes{{1 << 20, 4096}, {2 << 20, 4096}, {3 << 20, 822}}));
    EXPECT_FALSE(ring.fits(1));
}

TEST(QueueMemory, GoesRoundItsAreas) {
    device::QueueMemory memory;
    memory.add({0x1000, 100});
    memory.add({0x9000, 50});
    memory.skip(80);
    EXPECT_EQ(memory.advance(64).size, 20U);
    EXPECT_EQ(memory.advance(50).iova, 0x9000U);
    EXPECT_EQ(memory.advance(1).iova, 0x1000U);
}

}  // namespace
}  // namespace iommusim::test
