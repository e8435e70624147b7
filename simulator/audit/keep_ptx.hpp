// A cubin runs on the simulated GPU by the PTX inside it, which ptxas leaves there when it is given -lineinfo.
#pragma once

#include <cstdint>

namespace cushim::sim {

/// Takes the address of an nvrtcCompileProgram or an nvJitLinkCreate, and gives a function that adds that option.
std::uintptr_t keeping_ptx(std::uintptr_t compile);

}  // namespace cushim::sim
