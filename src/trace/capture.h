#pragma once

#include <memory>

#include "trace/stream.h"

/// A host's capture has maps and unmaps, but none of the device's accesses, and often no invalidations. Two
/// streaming stages make a trace of it. What they add carries the flag `assumed`, and their notes say so.
namespace iommusim::trace {

/// Makes the events consistent: every unmap has its map before it, no map overlaps a live one, and every
/// unmap is invalidated, as captured or else as strict mode would.
std::unique_ptr<Source> mend_capture(std::unique_ptr<Source> events);

/// Adds one access to each mapping shortly before its unmap, and the waits that keep the order safe on any
/// hardware.
std::unique_ptr<Source> derive_accesses(std::unique_ptr<Source> mended, const config::Config& config);

}  // namespace iommusim::trace
