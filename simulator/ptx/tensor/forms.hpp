// The rows of the instruction table for tensor cores and Hopper's asynchronous units.
#pragma once

#include "ptx/forms.hpp"

namespace cushim::ptx::tensor {

Family mma_forms();
Family wmma_move_forms();
Family wgmma_forms();
Family mbarrier_forms();
Family bulk_copy_forms();
Family tensor_copy_forms();
Family tensor_map_forms();
Family cluster_forms();

}  // namespace cushim::ptx::tensor
