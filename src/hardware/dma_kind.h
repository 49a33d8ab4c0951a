#pragma once

#include <cstddef>
#include <cstdint>

namespace iommusim::hardware {

/// What a DMA is for. Misses are reported by it.
enum class DmaKind : std::uint8_t { data_write, data_read, descriptor, completion, probe };
inline constexpr std::size_t dma_kinds = 5;

constexpr bool is_read(DmaKind kind) {
    return kind != DmaKind::data_write && kind != DmaKind::completion;
}

}  // namespace iommusim::hardware
