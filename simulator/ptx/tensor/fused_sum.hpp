// The tensor cores' sum of products, which aligns and truncates its terms (arXiv 2511.10909 and 2512.07004).
#pragma once

#include "ptx/tensor/product.hpp"

namespace cushim::ptx::tensor {

/// `sums` holds elements of type `product.d`, before and after.
void add_fused_products(const Product& product, Matrix a, Matrix b, Matrix sums);

}  // namespace cushim::ptx::tensor
