// Host time per simulated TLP on the quick start, against the cost of one bare timed SC_METHOD event. Every
// iteration measures both, one after the other, so that their ratio holds on a busy or a throttled machine.

#include <string>

#include <benchmark/benchmark.h>
#include <systemc>

#include "config/run_file.h"
#include "measure.h"
#include "sim/run.h"

namespace iommusim {
namespace {

class Ticker final : public sc_core::sc_module {
public:
    explicit Ticker(const sc_core::sc_module_name& name) : sc_module(name) { SC_METHOD(tick); }

    double ticks() const { return static_cast<double>(ticks_); }

private:
    SC_HAS_PROCESS(Ticker);

    void tick() {
        ++ticks_;
        next_trigger(period_);
    }

    sc_core::sc_time period_{1, sc_core::SC_NS};
    std::uint64_t ticks_ = 0;
};

double bare_events() {
    const Ticker ticker("ticker");
    sc_core::sc_start(10, sc_core::SC_MS);
    return ticker.ticks();
}

Measurement measure_run(const std::string& protection, const std::string& duration) {
    config::Assignments keys = config::read_run_file(QUICK_START).assignments;
    // Without ageing or a warm-up, the report counts every TLP that was simulated.
    keys.insert(
        keys.end(),
        {{"protection", protection}, {"run.ageing", "0"}, {"run.warmup", "0"}, {"run.duration", duration}});
    const config::Config config(keys);
    return measure([&] { return sim::run(config).metrics.number("tlps").value_or(0); });
}

void quick_start(benchmark::State& state, const std::vector<std::string>& protections,
                 const std::string& duration) {
    while (state.KeepRunning()) {
        Measurement bare;
        Measurement runs;
        Measurement set_up;
        for (const std::string& protection : protections) {
            bare += measure(bare_events);
            runs += measure_run(protection, duration);
            set_up += measure_run(protection, "1us");
        }
        state.SetIterationTime(runs.seconds);
        const double each = 1e9 * (runs.seconds - set_up.seconds) / runs.items;
        state.counters["ns_per_tlp"] = each;
        state.counters["ns_per_bare_event"] = bare.nanoseconds_each();
        state.counters["ratio"] = each / bare.nanoseconds_each();
        state.counters["ratio_with_set_up"] = runs.nanoseconds_each() / bare.nanoseconds_each();
        state.counters["peak_MB"] = runs.peak_megabytes;
    }
}

void repeated(benchmark::internal::Benchmark* benchmark) {
    benchmark->UseManualTime()
        ->Unit(benchmark::kMillisecond)
        ->Iterations(1)
        ->Repetitions(5)
        ->DisplayAggregatesOnly();
}

const std::vector<std::string> all_three{"off", "linux-strict", "fast-and-safe"};

BENCHMARK_CAPTURE(quick_start, whole, all_three, "100ms")->Apply(repeated);
BENCHMARK_CAPTURE(quick_start, off, {"off"}, "100ms")->Apply(repeated);
BENCHMARK_CAPTURE(quick_start, linux_strict, {"linux-strict"}, "100ms")->Apply(repeated);
BENCHMARK_CAPTURE(quick_start, fast_and_safe, {"fast-and-safe"}, "100ms")->Apply(repeated);
BENCHMARK_CAPTURE(quick_start, ten_times_longer, all_three, "1s")->Apply(repeated)->Repetitions(1);

}  // namespace
}  // namespace iommusim
