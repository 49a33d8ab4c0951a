#include "host/net/packet.h"

namespace iommusim::host {

const config::Size mtu_size{"nic.mtu", "4000", {"68", "16000"}, "Largest IP packet"};

}  // namespace iommusim::host
