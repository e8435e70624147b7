#include "common/services.hpp"

namespace cushim::sim {

CUSHIM_SIM_EXPORT Services* cushimSimServices() { return nullptr; }

}  // namespace cushim::sim
