#include "base/batch_means.h"

#include <cmath>
#include <numeric>
#include <span>

namespace iommusim {
namespace {

/// Student's t for 95%, with 7 and with 6 degrees of freedom.
constexpr double t_of_all = 2.365;
constexpr double t_of_halves = 2.447;

double mean_of(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of_mean(std::span<const double> values) {
    const double mean = mean_of(values);
    const auto count = static_cast<double>(values.size());
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return squares / (count - 1) / count;
}

}  // namespace

double BatchMeans::mean() const {
    return mean_of(means);
}

double BatchMeans::half_width() const {
    return t_of_all * std::sqrt(variance_of_mean(means));
}

bool BatchMeans::drifts(double negligible) const {
    const auto early = std::span(means).first(batches / 2);
    const auto late = std::span(means).last(batches / 2);
    const double change = std::abs(mean_of(late) - mean_of(early));
    return change > negligible * mean() &&
           change > t_of_halves * std::sqrt(variance_of_mean(early) + variance_of_mean(late));
}

}  // namespace iommusim
