#pragma once

#include <array>
#include <cstddef>

namespace iommusim {

/// A quantity's means over equal parts of one run. Long parts are nearly independent, as separate runs would
/// be.
struct BatchMeans {
    static constexpr std::size_t batches = 8;

    double mean() const;
    /// Of the 95% confidence interval of the overall mean.
    double half_width() const;
    /// Whether the two halves differ by more than their noise explains, and by more than that share of the
    /// mean.
    bool drifts(double negligible) const;

    std::array<double, batches> means{};
};

}  // namespace iommusim
