// The usual blocked GEMM: panels of A and B are packed to fit the caches, and a tile of C stays in registers.
#include "math/product.hpp"

#include <cstring>
#include <utility>

#include "base/numbers.hpp"
#include "common/simd.hpp"

namespace cushim::sim::math {
namespace {

#ifdef __GNUC__
using PortableVector = double __attribute__((vector_size(16)));
#else
using PortableVector = double;
#endif

constexpr std::size_t tile_rows = 6;
constexpr std::size_t widest_tile = 16;
constexpr std::size_t block_depth = 256;
constexpr std::size_t block_rows = 32 * tile_rows;

/// A tile's row is two vectors wide. The folds over `row` unroll the loops, which keeps the sums in registers.
template <class Vector, std::size_t... row>
void add_to_tile(std::size_t depth, const double* a, const double* b, double* c, std::size_t c_stride,
                 std::index_sequence<row...>) {
  constexpr std::size_t lanes = sizeof(Vector) / sizeof(double);
  const auto load = [](Vector& into, const double* from) { std::memcpy(&into, from, sizeof into); };
  const auto store = [](double* into, const Vector& from) { std::memcpy(into, &from, sizeof from); };
  Vector left[tile_rows];
  Vector right[tile_rows];
  (load(left[row], c + row * c_stride), ...);
  (load(right[row], c + row * c_stride + lanes), ...);
  for (std::size_t step = 0; step < depth; ++step) {
    Vector left_terms;
    Vector right_terms;
    load(left_terms, b + step * 2 * lanes);
    load(right_terms, b + step * 2 * lanes + lanes);
    // A row at a time, so that only one factor needs a register.
    const auto add_to_row = [&](std::size_t index) {
      const double factor = a[step * tile_rows + index];
      left[index] += factor * left_terms;
      right[index] += factor * right_terms;
    };
    (add_to_row(row), ...);
  }
  (store(c + row * c_stride, left[row]), ...);
  (store(c + row * c_stride + lanes, right[row]), ...);
}

constexpr auto each_row = std::make_index_sequence<tile_rows>();

struct TileKernel {
  std::size_t columns;
  void (*add)(std::size_t depth, const double* a, const double* b, double* c, std::size_t c_stride);
};

void add_portably(std::size_t depth, const double* a, const double* b, double* c, std::size_t c_stride) {
  add_to_tile<PortableVector>(depth, a, b, c, c_stride, each_row);
}

#if CUSHIM_X86_SIMD
CUSHIM_AVX2 void add_with_avx2(std::size_t depth, const double* a, const double* b, double* c, std::size_t c_stride) {
  using Vector = double __attribute__((vector_size(32)));
  add_to_tile<Vector>(depth, a, b, c, c_stride, each_row);
}

CUSHIM_AVX512 void add_with_avx512(std::size_t depth, const double* a, const double* b, double* c,
                                   std::size_t c_stride) {
  using Vector = double __attribute__((vector_size(64)));
  add_to_tile<Vector>(depth, a, b, c, c_stride, each_row);
}
#endif

TileKernel chosen_kernel() {
#if CUSHIM_X86_SIMD
  if (chosen_simd() == Simd::avx512) return {widest_tile, add_with_avx512};
  if (chosen_simd() == Simd::avx2) return {8, add_with_avx2};
#endif
  return {2 * sizeof(PortableVector) / sizeof(double), add_portably};
}

MatrixView starting_at(MatrixView matrix, std::size_t row, std::size_t column) {
  matrix.values += row * matrix.row_stride + column * matrix.column_stride;
  return matrix;
}

/// Cuts the rows into panels of `height`, the last one padded, and lays each out column by column.
void pack(MatrixView matrix, std::size_t rows, std::size_t depth, std::size_t height, Values& panels) {
  panels.resize(round_up(rows, height) * depth);
  for (std::size_t top = 0; top < rows; top += height) {
    const std::size_t filled = std::min(height, rows - top);
    for (std::size_t step = 0; step < depth; ++step) {
      const double* const from = starting_at(matrix, top, step).values;
      double* const to = &panels[top * depth + step * height];
      for (std::size_t row = 0; row < filled; ++row) to[row] = from[row * matrix.row_stride];
      std::fill(to + filled, to + height, 0.0);
    }
  }
}

/// For a tile that juts out of C, and so has only `size.m` rows and `size.n` columns.
void add_to_edge(const TileKernel& kernel, ProductSize size, const double* a, const double* b, double* c,
                 std::size_t c_stride) {
  double tile[tile_rows * widest_tile] = {};
  for (std::size_t row = 0; row < size.m; ++row) std::copy_n(c + row * c_stride, size.n, tile + row * widest_tile);
  kernel.add(size.k, a, b, tile, widest_tile);
  for (std::size_t row = 0; row < size.m; ++row) std::copy_n(tile + row * widest_tile, size.n, c + row * c_stride);
}

void add_panels(const TileKernel& kernel, ProductSize size, const Values& a_panels, const Values& b_panels, double* c,
                std::size_t c_stride) {
  for (std::size_t left = 0; left < size.n; left += kernel.columns) {
    for (std::size_t top = 0; top < size.m; top += tile_rows) {
      const ProductSize tile{std::min(tile_rows, size.m - top), std::min(kernel.columns, size.n - left), size.k};
      const double* const a = &a_panels[top * size.k];
      const double* const b = &b_panels[left * size.k];
      double* const corner = c + top * c_stride + left;
      if (tile.m == tile_rows && tile.n == kernel.columns) {
        kernel.add(size.k, a, b, corner, c_stride);
      } else {
        add_to_edge(kernel, tile, a, b, corner, c_stride);
      }
    }
  }
}

/// As tensor cores do it, the sums are rounded after each sixteen terms.
void add_product_in_f16(ProductSize size, MatrixView a, MatrixView b, double* c) {
  constexpr std::size_t terms = 16;
  for (std::size_t step = 0; step < size.k; step += terms) {
    add_product({size.m, size.n, std::min(terms, size.k - step)}, starting_at(a, 0, step), starting_at(b, step, 0), c,
                size.n);
    for (std::size_t i = 0; i < size.m * size.n; ++i) c[i] = f16.rounded(c[i]);
  }
}

}  // namespace

void add_product(ProductSize size, MatrixView a, MatrixView b, double* c, std::size_t c_stride) {
  const TileKernel kernel = chosen_kernel();
  Values a_panels;
  Values b_panels;
  for (std::size_t step = 0; step < size.k; step += block_depth) {
    const std::size_t depth = std::min(block_depth, size.k - step);
    pack(starting_at(b, step, 0).transposed(), size.n, depth, kernel.columns, b_panels);
    for (std::size_t top = 0; top < size.m; top += block_rows) {
      const std::size_t rows = std::min(block_rows, size.m - top);
      pack(starting_at(a, top, step), rows, depth, tile_rows, a_panels);
      add_panels(kernel, {rows, size.n, depth}, a_panels, b_panels, c + top * c_stride, c_stride);
    }
  }
}

Values products(std::size_t count, ProductSize size, const Values& a, const Values& b, Sums sums) {
  Values c(count * size.m * size.n);
  for (std::size_t i = 0; i < count; ++i) {
    const MatrixView left{a.data() + i * size.m * size.k, size.k};
    const MatrixView right{b.data() + i * size.k * size.n, size.n};
    double* const result = c.data() + i * size.m * size.n;
    if (sums == Sums::in_f16) {
      add_product_in_f16(size, left, right, result);
    } else {
      add_product(size, left, right, result, size.n);
    }
  }
  return c;
}

}  // namespace cushim::sim::math
