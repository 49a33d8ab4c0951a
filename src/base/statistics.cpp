#include "base/statistics.h"

namespace iommusim {

void Gauge::restart(Time now) {
    area_ = 0;
    started_ = changed_ = now;
}

double Gauge::mean(Time now) const {
    Gauge settled = *this;
    settled.integrate_to(now);
    return ratio(settled.area_, (now - started_).count()).value_or(static_cast<double>(level_));
}

std::optional<double> Histogram::percentile(double share, double scale) const {
    std::uint64_t seen = 0;
    for (std::uint64_t bucket = 0; bucket < buckets_.size(); ++bucket) {
        seen += buckets_[bucket];
        if (seen == 0 || static_cast<double>(seen) * 100 < share * static_cast<double>(count_)) continue;
        const std::uint64_t octave = bucket >> precision_bits;
        const std::uint64_t shift = octave == 0 ? 0 : octave - 1;
        return scale * static_cast<double>((bucket - (shift << precision_bits)) << shift);
    }
    return std::nullopt;
}

}  // namespace iommusim
