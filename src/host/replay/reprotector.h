#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/replay/dma_callers.h"
#include "host/replay/lifetimes.h"
#include "trace/replayer.h"

namespace iommusim::host {

/// Replays a trace under another protection. It stands between a Replayer and the hardware, turns each map
/// and unmap into a call to the DMA layer on the same core, and moves every other address to the new mapping.
/// A call waits for its core, and the rest of the trace waits behind it.
class Reprotector final : public trace::Software, private trace::Hardware {
public:
    /// Throws for a configuration that cannot work.
    Reprotector(trace::Source& trace, const InputFile& file, const config::Config& config);

    const trace::Replayer& replayer() const { return replayer_; }
    /// What was assumed. Complete only at the end.
    std::vector<std::string> notes() const;

    void advance(Time now, trace::Hardware& hardware) override;
    Time next_time() const override { return std::min(replayer_.next_time(), callers_.next_time()); }
    void notify(Time now, const trace::Notice& notice) override;
    void check_finished() const override { replayer_.check_finished(); }
    std::optional<double> progress(Time now) const override { return replayer_.progress(now); }
    void begin_window(Time now) override;
    void report(const report::Window& window, report::Metrics& metrics) const override;

private:
    /// One that the trace posts.
    struct Descriptor {
        std::uint64_t mapped_buffers = 0;
    };
    struct Buffer {
        /// Where the trace has it.
        PageRange recorded;
        Address phys = 0;
        std::uint64_t core = 0;
        /// Those that the trace has mapped and not yet unmapped.
        std::uint64_t live_pages = 0;
        /// Its new place; of size 0 until it has one.
        Mapping mapping;
        std::shared_ptr<Descriptor> descriptor;

        bool placed() const { return mapping.size > 0; }
        Address moved(Address iova) const { return mapping.iova + (iova - recorded.address()); }
    };
    struct Ring {
        bool transmits = false;
        /// The descriptor that is being posted, its serial number, and its pages so far.
        std::shared_ptr<Descriptor> open = std::make_shared<Descriptor>();
        std::uint64_t serial = 0;
        std::uint64_t pages = 0;
        std::uint64_t most_pages = 0;
    };
    /// The buffers that one core will unmap together.
    struct Batch {
        std::vector<Mapping> mappings;
        std::uint64_t pages = 0;
        std::shared_ptr<Descriptor> descriptor;
    };
    struct Counts {
        std::uint64_t without_descriptor = 0;
        std::uint64_t scatter_lists = 0;
        std::uint64_t partial_unmaps = 0;
        std::uint64_t huge_maps = 0;
    };

    trace::Flags apply(const trace::Operation& operation) override;
    Time ready_for(const trace::Operation& operation) override;

    void map(const trace::Operation& map);
    void place(Buffer& buffer, const iova::Client& client);
    void place_for(Buffer& buffer, const trace::Operation& use);
    void place_unposted();
    void unmap(const trace::Operation& unmap);
    void release(const Buffer& buffer, const trace::Operation& unmap);
    void unmap_batch(std::uint64_t core);
    std::vector<trace::Operation> relocate(const trace::Operation& use);
    void forward(const trace::Operation& use);

    Lifetimes lifetimes_;
    trace::Replayer replayer_;
    DmaCallers callers_;
    bool translates_;
    /// Of an assumed descriptor; 0 if each buffer is unmapped alone.
    std::uint64_t batch_pages_ = 0;
    trace::Hardware* hardware_ = nullptr;

    trace::MappingTable<std::shared_ptr<Buffer>> live_;
    std::uint64_t attached_ = 0;
    std::set<std::uint64_t> domains_;
    /// A native trace's map waits here for the post that follows it, which tells its ring and descriptor.
    Fifo<std::shared_ptr<Buffer>> unplaced_;
    std::map<std::uint64_t, Ring> rings_;
    /// By core.
    std::map<std::uint64_t, std::shared_ptr<Buffer>> last_mapped_;
    std::map<std::uint64_t, Batch> batches_;
    /// For each transfer under way, whether it is the last part of one of the trace's.
    Fifo<std::uint8_t> ends_transfer_;
    Counts counts_;
};

}  // namespace iommusim::host
