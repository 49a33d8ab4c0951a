#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <vector>

#include <systemc>

#include "iommusim/config/config.h"

namespace iommusim::hardware {

/// The order in which things happen within one instant. SystemC leaves that order open, and results must not
/// depend on it.
enum class Phase : std::uint8_t {
    walk,
    lookup,
    commit,
    invalidation,
    transfer_done,
    device,
    transmit,
    software
};

class Alarm;

/// Wakes the parts on the edges where they have something to do. It is one SC_METHOD that runs ahead of the
/// kernel, for up to a quantum but never past another process's event, so a run of TLPs costs one kernel
/// event.
class Agenda final : public sc_core::sc_module {
public:
    Agenda(const sc_core::sc_module_name& name, const config::Config& config);

    Time now() const { return now_; }
    /// SystemC would turn a part's exception into a report of its own, so the agenda stops and keeps it.
    void rethrow_failure() const;

private:
    friend class Alarm;
    SC_HAS_PROCESS(Agenda);

    void add(Alarm& alarm);
    void run();

    Time quantum_;
    Time now_{};
    /// Both in the order of phases.
    std::vector<Time> due_;
    std::vector<Alarm*> alarms_;
    std::exception_ptr failure_;
};

/// The next time at which one stage of a part acts. It goes off once for each setting.
class Alarm {
public:
    Alarm(Agenda& agenda, Phase phase, std::function<void()> action);
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;

    void set(Time time) { *due_ = time; }
    void set_no_later(Time time) { *due_ = std::min(*due_, time); }
    bool is_set() const { return *due_ != never; }

private:
    friend class Agenda;

    Phase phase_;
    std::function<void()> action_;
    Time* due_ = nullptr;
};

}  // namespace iommusim::hardware
