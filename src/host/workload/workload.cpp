#include "host/workload/workload.h"

namespace iommusim::host {
namespace {

enum class Direction : std::uint8_t { write, read, both, rx, tx };

const config::Enum<Direction> direction{"workload.direction",
                                        "write",
                                        {"write", "read", "both", "rx", "tx"},
                                        "Whether the device writes memory (rx), reads it (tx), or both"};
const config::Rate offered_load{
    "workload.offered_load",
    "auto",
    {"0.001Gbps", "100000Gbps"},
    "A fixed rate of application bytes, in each direction; auto is as fast as possible"};

}  // namespace

Load::Load(const config::Config& config)
    : device_writes(config[direction] != Direction::read && config[direction] != Direction::tx),
      device_reads(config[direction] != Direction::write && config[direction] != Direction::rx),
      offered(config.find(offered_load)) {}

}  // namespace iommusim::host
