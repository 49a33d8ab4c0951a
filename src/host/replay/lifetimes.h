#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/fifo.h"
#include "trace/mapping_table.h"
#include "trace/stream.h"

namespace iommusim::host {

/// A trace without its invalidations and the waits for them, which another protection makes anew.
///
/// A kernel allocates once for a scatter list, but a capture shows a map for each of its parts, and only the
/// unmap tells that they belong together. So this reads ahead, gives the first map the list's pages as its
/// `count`, and the others the flag `more`.
class Lifetimes final : public trace::Source {
public:
    explicit Lifetimes(trace::Source& trace) : trace_(trace) {}

    const trace::Header& header() const override { return trace_.header(); }
    bool next(trace::Operation& operation) override;
    std::uint64_t position() const override { return position_; }
    Location locate(std::uint64_t position) const override { return trace_.locate(position); }
    std::vector<std::string> notes() const override { return trace_.notes(); }

private:
    struct Held {
        trace::Operation operation;
        std::uint64_t position = 0;
        /// For a map: the serial number of its core's map before it.
        std::uint64_t previous = 0;
    };
    /// The owner is the map's serial number in `held_`.
    using Maps = trace::MappingTable<std::uint64_t>;

    void hold(const trace::Operation& operation);
    bool is_scatter_list(const std::vector<Maps::Piece>& parts) const;

    trace::Source& trace_;
    bool ended_ = false;
    Fifo<Held> held_;
    Maps live_;
    /// By core.
    std::map<std::uint64_t, std::uint64_t> last_map_;
    std::uint64_t position_ = 0;
};

}  // namespace iommusim::host
