// DCTCP: Reno, which also cuts the window by half of the share of its segments that the switch marks.

#include "base/statistics.h"
#include "host/tcp/congestion_control.h"

namespace iommusim::host::tcp {
namespace {

class Dctcp final : public CongestionControl {
public:
    std::optional<double> after_mark(double window) override { return window * (1 - (marked_share_ / 2)); }

    void note_delivered(std::uint64_t segments, bool marked) override {
        delivered_ += segments;
        marked_ += marked ? segments : 0;
    }

    void round_trip_ended() override {
        marked_share_ += gain * (ratio(marked_, delivered_).value_or(0) - marked_share_);
        delivered_ = marked_ = 0;
    }

private:
    static constexpr double gain = 1.0 / 16;

    double marked_share_ = 1;
    std::uint64_t delivered_ = 0;
    std::uint64_t marked_ = 0;
};

const CongestionControls::Entry<Dctcp> entry{"dctcp"};

}  // namespace
}  // namespace iommusim::host::tcp
