#include "tests/hardware/bench.h"

#include "hardware/pcie/dma_engine.h"
#include "hardware/pcie/root_complex.h"

namespace iommusim::test {
namespace {

using namespace hardware;

class Bench final : public sc_core::sc_module, public NoticeSink, public TransferListener {
public:
    Bench(const sc_core::sc_module_name& name, const config::Config& config, const Script& script)
        : sc_module(name),
          script_(script),
          agenda_("agenda", config),
          memory_("memory", agenda_, config),
          iommu_("iommu", agenda_, config, memory_),
          link_("link", agenda_, config),
          root_complex_("root_complex", agenda_, config, link_, iommu_, memory_),
          engine_("engine", agenda_, config, link_),
          alarm_(agenda_, Phase::software, [this] { play(); }) {
        iommu_.requester(root_complex_);
        iommu_.software(*this);
        root_complex_.requester(engine_);
        engine_.completer(root_complex_);
        alarm_.set(Time{});
    }

    void notify(const trace::Notice& /*notice*/) override {
        result_.waits_done.push_back(agenda_.now().count());
    }

    void transfer_done(std::uint64_t cookie, bool faulted) override {
        result_.done[cookie] = agenda_.now().count();
        result_.faulted[cookie] = faulted;
    }

    BenchResult finish() {
        agenda_.rethrow_failure();
        const report::Window window{.end = agenda_.now(), .pages = 1};
        for (Part* part : std::initializer_list<Part*>{&iommu_, &link_, &root_complex_, &engine_}) {
            if (!part->backlog().empty()) throw SimulationError(part->backlog());
            part->report(window, result_.metrics);
        }
        result_.table_reads = memory_.table_reads();
        return result_;
    }

private:
    void play() {
        for (; next_ < script_.size() && script_[next_].operation.time <= agenda_.now(); ++next_) {
            const auto& [operation, kind] = script_[next_];
            iommu_.apply(operation);
            if (operation.op != trace::Op::dma) continue;
            engine_.submit({.iova = operation.iova,
                            .size = operation.size,
                            .kind = kind,
                            .when_done = this,
                            .cookie = result_.done.size()});
            result_.done.push_back(0);
            result_.faulted.push_back(false);
        }
        if (next_ < script_.size()) alarm_.set(script_[next_].operation.time);
    }

    const Script& script_;
    std::size_t next_ = 0;
    Agenda agenda_;
    Memory memory_;
    Iommu iommu_;
    Link link_;
    RootComplex root_complex_;
    DmaEngine engine_;
    Alarm alarm_;
    BenchResult result_;
};

}  // namespace

BenchResult run_on_bench(const config::Config& config, const Script& script) {
    if (sc_core::sc_get_status() != sc_core::SC_ELABORATION) {
        throw SimulationError("SystemC elaborates once per process; run the tests through ctest");
    }
    Bench bench("bench", config, script);
    sc_core::sc_start();
    return bench.finish();
}

}  // namespace iommusim::test
