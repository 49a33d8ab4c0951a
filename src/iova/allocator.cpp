#include "iommusim/iova/allocator.h"

namespace iommusim::iova {

const config::Name allocator_name{"iova.allocator", "linux", Allocators::names,
                                  "How IO virtual addresses are chosen"};

}  // namespace iommusim::iova
