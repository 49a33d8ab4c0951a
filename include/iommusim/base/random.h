#pragma once

#include <cstdint>
#include <string_view>

namespace iommusim {

/// A SplitMix64 stream. Each user names its own, so that a change to one part leaves the others' draws alone.
/// The standard distributions are avoided because their results differ between libraries.
class Random {
public:
    Random(std::uint64_t seed, std::string_view stream) : state_(seed) {
        for (const char letter : stream) state_ = next() ^ static_cast<unsigned char>(letter);
    }

    std::uint64_t next() {
        std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
        mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
        return mixed ^ (mixed >> 31);
    }

    /// Uniform in [0, bound), for bounds far below 2^64.
    std::uint64_t below(std::uint64_t bound) { return next() % bound; }
    /// Uniform in [0, 1).
    double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

private:
    std::uint64_t state_;
};

}  // namespace iommusim
