#include "hardware/nic/completion_writer.h"

#include "device/settings.h"

namespace iommusim::hardware {

CompletionWriter::CompletionWriter(const config::Config& config, sc_core::sc_port<DmaTarget>& dma,
                                   sc_core::sc_port<NoticeSink>& software)
    : dma_(dma), software_(software), entry_size_(config[device::completion_size]) {}

void CompletionWriter::write(device::Ring& ring, const trace::Completion& completion) {
    in_flight_.push(completion);
    for (Bytes left = entry_size_; left > 0;) {
        const device::Extent extent = ring.completion_memory().advance(left);
        left -= extent.size;
        dma_->submit({.iova = extent.iova,
                      .size = extent.size,
                      .kind = DmaKind::completion,
                      .when_done = left == 0 ? this : nullptr});
    }
}

void CompletionWriter::transfer_done(std::uint64_t /*cookie*/, bool /*faulted*/) {
    software_->notify({trace::Notice::Kind::completion, in_flight_.take()});
}

}  // namespace iommusim::hardware
