// The shapes and types that each matrix instruction has.
#pragma once

#include "ptx/program.hpp"
#include "ptx/tensor/product.hpp"

namespace cushim::ptx::tensor {

/// What is wrong with an instruction of this shape and these types, in a module for `sm`, or nothing.
std::string check_product(Unit unit, const Product& product, int sm);
/// Whether wmma has this shape with operands of this type, as inputs or else as sums.
bool is_wmma_fragment(const Product& shape, const Element& type, bool is_input);

}  // namespace cushim::ptx::tensor
