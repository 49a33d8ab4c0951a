#pragma once

#include "device/ring.h"
#include "hardware/pcie/dma_engine.h"

namespace iommusim::hardware {

/// Writes completion entries, and tells software once each is in memory.
class CompletionWriter final : public TransferListener {
public:
    CompletionWriter(const config::Config& config, sc_core::sc_port<DmaTarget>& dma,
                     sc_core::sc_port<NoticeSink>& software);

    void write(device::Ring& ring, const trace::Completion& completion);

private:
    void transfer_done(std::uint64_t cookie, bool faulted) override;

    sc_core::sc_port<DmaTarget>& dma_;
    sc_core::sc_port<NoticeSink>& software_;
    Bytes entry_size_;
    /// Completion writes never pass each other.
    Fifo<trace::Completion> in_flight_;
};

}  // namespace iommusim::hardware
