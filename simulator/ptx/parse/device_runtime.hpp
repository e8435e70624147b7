// The functions of libcudadevrt that are simulated in PTX, since a thread may have to wait inside them.
#pragma once

#include "ptx/program.hpp"

namespace cushim::ptx {

/// Definitions for those that the program declares and does not define.
std::string missing_device_runtime(const Program& program);

}  // namespace cushim::ptx
