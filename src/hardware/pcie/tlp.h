#pragma once

#include <cstdint>

#include <systemc>

#include "hardware/dma_kind.h"
#include "iommusim/base/units.h"

namespace iommusim::hardware {

/// A memory write or a read request. It never crosses a 4 KiB boundary.
struct Tlp {
    Address iova = 0;
    std::uint32_t size = 0;
    /// The engine's slot for the transfer that it is part of.
    std::uint32_t transfer = 0;
    DmaKind kind = DmaKind::data_write;
    /// When it took its credits.
    Time sent{};

    std::uint32_t cache_lines() const {
        return static_cast<std::uint32_t>(blocks_touched(iova, size, cache_line_bytes));
    }
};

/// The host's end of a link.
class Completer : public virtual sc_core::sc_interface {
public:
    /// `arrival` is in the future, and no earlier than that of the TLP before.
    virtual void receive(const Tlp& tlp, Time arrival) = 0;
};

/// The device's end of a link.
class Requester : public virtual sc_core::sc_interface {
public:
    /// Announces when a write will be in memory, or when a read's last completion will arrive. The TLP's
    /// credits have been announced to the link by then.
    virtual void finished(const Tlp& tlp, Time time, bool faulted) = 0;
};

}  // namespace iommusim::hardware
