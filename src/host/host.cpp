#include "host/host.h"

#include "host/workload/workload.h"

namespace iommusim::host {
namespace {

const config::Name workload_kind{"workload.kind", "stream", Workloads::names,
                                 "Packets through the NIC's rings, or bare DMA transfers"};
const config::Duration duration{
    "run.duration", "20ms", {"1us", "3600s"}, "The measured window, which follows the warm-up"};
const config::Duration warmup{
    "run.warmup", "5ms", {"0ns", "3600s"}, "Simulated time before the measured window"};

class Host final : public trace::Software {
public:
    explicit Host(const config::Config& config)
        : begin_(config[warmup]),
          end_(begin_ + config[duration]),
          kernel_(config),
          workload_(Workloads::create(config[workload_kind], config, kernel_)) {
        kernel_.timeline.spawn(measure());
    }

    void advance(Time now, trace::Hardware& hardware) override {
        if (!std::exchange(started_, true)) {
            kernel_.timeline.connect(hardware);
            kernel_.dma.attach();
            kernel_.timeline.run_untimed(workload_->set_up());
        }
        kernel_.timeline.run_until(now);
    }

    Time next_time() const override { return kernel_.timeline.next_time(); }

    void notify(Time now, const trace::Notice& notice) override {
        kernel_.timeline.set_time(now);
        if (notice.kind == trace::Notice::Kind::wait_done) {
            kernel_.dma.wait_done();
        } else {
            workload_->notify(notice);
        }
    }

    void check_finished() const override {
        if (kernel_.timeline.now() < end_)
            throw SimulationError("the run stopped before the end of its window");
    }

    std::optional<double> progress(Time now) const override {
        return ratio(std::min(now, end_).count(), end_.count());
    }

    void begin_window(Time /*now*/) override {
        kernel_.cpu.begin_window();
        kernel_.dma.begin_window();
        workload_->begin_window();
    }

    void report(const report::Window& window, report::Metrics& metrics) const override {
        kernel_.cpu.report(metrics);
        kernel_.dma.report(window, kernel_.cpu.size(), metrics);
        workload_->report(window, metrics);
    }

private:
    Task measure() {
        Timeline& timeline = kernel_.timeline;
        co_await timeline.until(begin_);
        timeline.emit({.op = trace::Op::begin});
        co_await timeline.until(end_);
        timeline.emit({.op = trace::Op::end});
        timeline.stop();
    }

    Time begin_;
    Time end_;
    Kernel kernel_;
    std::unique_ptr<Workload> workload_;
    bool started_ = false;
};

}  // namespace

std::unique_ptr<trace::Software> make_host(const config::Config& config) {
    return std::make_unique<Host>(config);
}

}  // namespace iommusim::host
