// A bare DMA engine, as in pcie-bench: transfers of one size into a window that is mapped once.

#include "host/workload/workload.h"
#include "iommusim/base/random.h"

namespace iommusim::host {
namespace {

enum class Pattern : std::uint8_t { sequential, random };

const config::Size transfer_size{
    "workload.transfer_size",
    "4KiB",
    {"1", "4KiB"},
    "dma: bytes in a transfer, which starts on a cache line and crosses no page"};
const config::Size window_size{
    "workload.window", "8MiB", {"1", "64GiB"}, "dma: bytes of memory that the transfers touch"};
const config::Enum<Pattern> pattern{
    "workload.pattern", "sequential", {"sequential", "random"}, "dma: the order of addresses"};

class DmaWorkload final : public Workload {
public:
    DmaWorkload(const config::Config& config, Kernel& kernel)
        : kernel_(kernel),
          core_(kernel.cpu.add_core()),
          load_(config),
          size_(config[transfer_size]),
          window_(config[window_size]),
          pattern_(config[pattern]),
          spacing_(round_up(size_, cache_line_bytes)),
          slots_per_page_(page_bytes / spacing_),
          random_(config[config::seed], "dma addresses"),
          room_(kernel.timeline) {
        if (window_ < size_)
            config.reject({&window_size, &transfer_size}, "the window must hold one transfer");
        const Bytes rest = window_ % page_bytes;
        slots_ =
            (window_ / page_bytes * slots_per_page_) + (rest < size_ ? 0 : ((rest - size_) / spacing_) + 1);
    }

    Task set_up() override {
        const Bytes size = round_up(window_, kernel_.dma.largest_page());
        base_ = kernel_.dma.map(core_, kernel_.memory.allocate(size), size).iova;
        kernel_.timeline.spawn(issue());
        co_await core_.catch_up();
    }

    void notify(const trace::Notice& /*notice*/) override { room_.wake_one(); }
    void report(const report::Window& /*window*/, report::Metrics& metrics) override {
        load_.report(metrics);
    }

private:
    Task issue() {
        Timeline& timeline = kernel_.timeline;
        const std::uint64_t directions = load_.device_reads && load_.device_writes ? 2 : 1;
        const Time interval = load_.interval(size_) / directions;
        Time due{};
        for (std::uint64_t count = 0;; ++count, due += interval) {
            const bool read = directions == 2 ? count % 2 == 1 : load_.device_reads;
            const std::uint64_t slot = pattern_ == Pattern::random ? random_.below(slots_) : count % slots_;
            trace::Operation transfer{
                .op = trace::Op::dma,
                .iova = base_ + (slot / slots_per_page_ * page_bytes) + (slot % slots_per_page_ * spacing_),
                .size = size_,
                .flags = read ? trace::flag::read : 0};
            co_await timeline.until(due);
            while (!timeline.hardware_is_ready_for(transfer)) co_await room_.wait();
            timeline.emit(transfer);
        }
    }

    Kernel& kernel_;
    Core& core_;
    Load load_;
    Bytes size_;
    Bytes window_;
    Pattern pattern_;
    Bytes spacing_;
    std::uint64_t slots_per_page_;
    std::uint64_t slots_ = 0;
    Random random_;
    WaitQueue room_;
    Address base_ = 0;
};

const Workloads::Entry<DmaWorkload> entry{"dma"};

}  // namespace
}  // namespace iommusim::host
