#pragma once

#include <vector>

#include "base/statistics.h"
#include "device/settings.h"
#include "hardware/nic/completion_writer.h"
#include "hardware/nic/descriptor_fetcher.h"

namespace iommusim::hardware {

/// From the Tx rings to the wire. Rings take turns, a frame each. A frame is read into the output buffer,
/// sent once it is whole, and then completed. A TSO descriptor counts as one frame until it is on the wire.
class TxPath final : public Part, public TransferListener {
public:
    sc_core::sc_port<DmaTarget> dma{"dma"};
    sc_core::sc_port<NoticeSink> software{"software"};

    TxPath(const sc_core::sc_module_name& name, Agenda& agenda, const config::Config& config,
           const DescriptorFetcher& fetcher, CompletionWriter& completions);

    void descriptors_fetched(device::Ring& ring);

    void begin_window() override;
    void report(const report::Window& window, report::Metrics& metrics) override;
    std::string backlog() override;

private:
    struct Frame {
        device::Ring* ring = nullptr;
        trace::Completion completion;
        std::uint64_t reads_left = 0;
    };

    void read_frames();
    void transfer_done(std::uint64_t cookie, bool faulted) override;
    void start_sending();
    void finish_sending();

    const DescriptorFetcher& fetcher_;
    CompletionWriter& completions_;
    device::Wire wire_;
    Bytes capacity_;

    /// The rings that have a frame to read, and by ring whether it is among them.
    Fifo<device::Ring*> turns_;
    std::vector<bool> has_turn_;
    Fifo<Frame> frames_;
    std::vector<device::Piece> scratch_;
    Gauge buffered_;
    /// Each is 0 or 1.
    Gauge sending_;
    Gauge full_;
    Alarm wire_alarm_;
};

}  // namespace iommusim::hardware
