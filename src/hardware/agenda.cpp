#include "hardware/agenda.h"

#include <algorithm>
#include <span>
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
    : sc_module(name), quantum_(config[quantum]) {}

// Not in the constructor: a process outlives its module, and a machine may be built only to check its keys.
void Agenda::before_end_of_elaboration() {
    SC_METHOD(run);
}

void Agenda::add(Alarm& alarm) {
    if (alarms_.size() == 1U << rank_bits) throw std::logic_error("the agenda has too few rank bits");
    alarms_.insert(std::ranges::upper_bound(alarms_, alarm.phase_, {}, &Alarm::phase_), &alarm);
    keys_.assign(round_up(alarms_.size(), 4), unset);
    for (Key rank = 0; rank < alarms_.size(); ++rank) {
        alarms_[rank]->rank_ = rank;
        alarms_[rank]->key_ = &keys_[rank];
    }
}

void Agenda::run() {
    const Time kernel_time = from_kernel(sc_core::sc_time_stamp());
    const Time free_run = from_kernel(sc_core::sc_time_to_pending_activity()) - Time{1};
    const Time horizon = kernel_time + std::clamp(free_run, Time{}, quantum_);
    const std::span<Key> keys = keys_;
    try {
        while (true) {
            Key next = unset;
            for (const Key* key = keys.data(); key != keys.data() + keys.size(); key += 4) {
                next = std::min(next, std::min(std::min(key[0], key[1]), std::min(key[2], key[3])));
            }
            const Time time{next >> rank_bits};
            if (time > horizon) {
                if (next < unset) next_trigger(sc_core::sc_time::from_value((time - kernel_time).count()));
                return;
            }
            if (time < now_) throw SimulationError("an alarm was set in the past");
            now_ = time;
            const Key rank = next % (1U << rank_bits);
            keys[rank] = unset;
            alarms_[rank]->action_();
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
