#include "host/tcp/congestion_control.h"

namespace iommusim::host::tcp {
namespace {

const CongestionControls::Entry<CongestionControl> entry{"reno"};

}  // namespace
}  // namespace iommusim::host::tcp
