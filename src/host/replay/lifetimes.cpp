#include "host/replay/lifetimes.h"

#include <utility>

namespace iommusim::host {
namespace {

using trace::Op;

constexpr std::uint64_t most_held = 65'536;

bool belongs_to_protection(Op op) {
    return op == Op::invalidate || op == Op::wait || op == Op::await_wait || op == Op::unmap_return;
}

}  // namespace

bool Lifetimes::next(trace::Operation& operation) {
    while (!ended_ && held_.size() < most_held) {
        ended_ = !trace_.next(operation);
        if (!ended_ && !belongs_to_protection(operation.op)) hold(operation);
    }
    if (held_.empty()) return false;
    operation = held_.front().operation;
    position_ = held_.take().position;
    return true;
}

void Lifetimes::hold(const trace::Operation& operation) {
    const std::uint64_t serial = held_.tail();
    held_.push({operation, trace_.position()});
    // In a native trace, one unmap of several maps is the old protection's doing.
    if (!header().from_capture) return;

    if (operation.op == Op::map && operation.size > 0) {
        held_.back().previous = std::exchange(last_map_[operation.core], serial);
        live_.remove(operation.domain, operation.pages());
        live_.add(operation.domain, operation.pages(), serial);
    }
    if (operation.op != Op::unmap) return;
    const std::vector<Maps::Piece> parts = live_.remove(operation.domain, operation.pages());
    if (!is_scatter_list(parts)) return;
    held_[parts.front().owner].operation.count = parts.back().pages.end() - parts.front().pages.first;
    for (std::size_t index = 1; index < parts.size(); ++index)
        held_[parts[index].owner].operation.flags |= trace::flag::more;
}

/// Whether one core mapped them in a row, each right above the one before.
bool Lifetimes::is_scatter_list(const std::vector<Maps::Piece>& parts) const {
    for (std::size_t index = 0; index < parts.size(); ++index) {
        const auto& [pages, serial] = parts[index];
        if (serial < held_.head() || held_[serial].operation.pages() != pages) return false;
        if (index == 0) continue;
        const Maps::Piece& before = parts[index - 1];
        if (held_[serial].previous != before.owner || before.pages.end() != pages.first ||
            held_[serial].operation.core != held_[before.owner].operation.core) {
            return false;
        }
    }
    return parts.size() > 1;
}

}  // namespace iommusim::host
