#include "hardware/agenda.h"

#include <algorithm>
#include <utility>

namespace iommusim::hardware {
namespace {

const config::Duration quantum{"run.quantum",
                               "100us",
                               {"0ns", "1s"},
                               "How far the parts may run ahead of the SystemC kernel; it changes no result"};

Time from_kernel(const sc_core::sc_time& time) {
    return Time{std::min<std::uint64_t>(time.value(), never.count() / 2)};
}

}  // namespace

Agenda::Agenda(const sc_core::sc_module_name& name, const config::Config& config)
    : sc_module(name), quantum_(config[quantum]) {
    SC_METHOD(run);
}

void Agenda::add(Alarm& alarm) {
    const auto place = std::ranges::upper_bound(alarms_, alarm.phase_, {}, &Alarm::phase_);
    due_.insert(due_.begin() + (place - alarms_.begin()), never);
    alarms_.insert(place, &alarm);
    for (std::size_t index = 0; index < alarms_.size(); ++index) alarms_[index]->due_ = &due_[index];
}

void Agenda::run() {
    const Time kernel_time = from_kernel(sc_core::sc_time_stamp());
    const Time free_run = from_kernel(sc_core::sc_time_to_pending_activity()) - Time{1};
    const Time horizon = kernel_time + std::clamp(free_run, Time{}, quantum_);
    try {
        while (true) {
            std::size_t next = 0;
            Time soonest = never;
            for (std::size_t index = 0; index < due_.size(); ++index) {
                next = due_[index] < soonest ? index : next;
                soonest = std::min(soonest, due_[index]);
            }
            if (soonest > horizon) {
                if (soonest != never)
                    next_trigger(sc_core::sc_time::from_value((soonest - kernel_time).count()));
                return;
            }
            if (soonest < now_) throw SimulationError("an alarm was set in the past");
            now_ = soonest;
            due_[next] = never;
            alarms_[next]->action_();
        }
    } catch (const std::exception&) {
        failure_ = std::current_exception();
    }
}

void Agenda::rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
}

Alarm::Alarm(Agenda& agenda, Phase phase, std::function<void()> action)
    : phase_(phase), action_(std::move(action)) {
    agenda.add(*this);
}

}  // namespace iommusim::hardware
