#pragma once

#include <cstdint>
#include <optional>

#include "iommusim/base/registry.h"
#include "iommusim/base/units.h"

namespace iommusim::host::tcp {

/// How one flow's window, in segments, changes outside slow start. As it stands this is Reno, which heeds
/// only loss.
class CongestionControl {
public:
    virtual ~CongestionControl() = default;

    virtual double grown(Time /*now*/, double window, std::uint64_t delivered) {
        return window + (static_cast<double>(delivered) / window);
    }
    virtual double after_loss(double window) { return window / 2; }
    /// Nothing, if marks are ignored. It is asked at most once in a round trip.
    virtual std::optional<double> after_mark(double /*window*/) { return std::nullopt; }

    virtual void note_delivered(std::uint64_t /*segments*/, bool /*marked*/) {}
    virtual void round_trip_ended() {}
};

using CongestionControls = Registry<CongestionControl>;

}  // namespace iommusim::host::tcp
