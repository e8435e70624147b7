#include "ptx/tensor/registers.hpp"

#include <charconv>

namespace cushim::ptx::tensor {
namespace {

/// Where one of a thread's elements lies in its registers.
struct Field {
  Field(const RegisterMatrix& operand, std::size_t element)
      : index(element * operand.type->bits / operand.register_bits()),
        shift(static_cast<unsigned>(element) * operand.type->bits % operand.register_bits()),
        mask(low_bits(operand.type->bits)) {}

  std::size_t index;
  unsigned shift;
  u64 mask;
};

std::array<std::size_t, warp_size> lane_indices(const RegisterMatrix& operand) {
  std::array<std::size_t, warp_size> indices;
  for (unsigned lane = 0; lane < warp_size; ++lane) indices[lane] = operand.index_of(operand.layout.lanes[lane]);
  return indices;
}

/// The number after `letter` in a shape, or 0.
unsigned extent_in(std::string_view shape, char letter) {
  unsigned extent = 0;
  const std::size_t at = shape.find(letter);
  if (at != std::string_view::npos) std::from_chars(shape.data() + at + 1, shape.data() + shape.size(), extent);
  return extent;
}

}  // namespace

std::string RegisterMatrix::check(std::span<const Operand> registers, std::string_view name) const {
  if (registers.size() != register_count())
    return cat("matrix ", name, " takes ", register_count(), " registers, not ", registers.size());
  for (const Operand& operand : registers) {
    if (!operand.is_constant() && !operand.is_sink() && operand.bits != register_bits())
      return cat("matrix ", name, " takes registers of ", register_bits(), " bits");
  }
  return {};
}

void gather(const Warp& warp, const RegisterMatrix& operand, std::span<const Operand> registers, Matrix elements) {
  const auto lanes = lane_indices(operand);
  for (std::size_t i = 0; i < operand.layout.distinct; ++i) {
    const Field field(operand, i);
    const Plane* planes = warp.planes(registers[field.index]);
    u64* first = &elements[operand.index_of(operand.layout.elements[i])];
    for (unsigned lane = 0; lane < warp_size; ++lane) first[lanes[lane]] = planes[0][lane] >> field.shift & field.mask;
    if (operand.type->bits < 64) continue;
    for (unsigned lane = 0; lane < warp_size; ++lane) first[lanes[lane]] |= u64{planes[1][lane]} << 32;
  }
}

void scatter(Warp& warp, const RegisterMatrix& operand, std::span<const Operand> registers, Matrix elements) {
  const auto lanes = lane_indices(operand);
  for (std::size_t i = 0; i < operand.layout.elements.size(); ++i) {
    const Field field(operand, i);
    Plane* planes = warp.result_planes(registers[field.index]);
    const u64* first = &elements[operand.index_of(operand.layout.elements[i])];
    const auto kept = static_cast<u32>(low_bits(field.shift));
    for (unsigned lane = 0; lane < warp_size; ++lane)
      planes[0][lane] = (planes[0][lane] & kept) | static_cast<u32>(first[lanes[lane]] << field.shift);
    if (operand.type->bits < 64) continue;
    for (unsigned lane = 0; lane < warp_size; ++lane) planes[1][lane] = static_cast<u32>(first[lanes[lane]] >> 32);
  }
}

void ProductTaints::add(Role role, Position position, const Taint& taint) {
  if (!taint) return;
  rows_.resize(m_);
  columns_.resize(n_);
  places_.resize(m_ * n_);
  if (role == Role::a) rows_[position.row] |= taint;
  if (role == Role::b) columns_[position.column] |= taint;
  if (role == Role::accumulator) places_[position.row * n_ + position.column] |= taint;
}

void ProductTaints::add_registers(const Warp& warp, Role role, const RegisterMatrix& operand,
                                  std::span<const Operand> registers) {
  if (!warp.has_taints()) return;
  for (std::size_t i = 0; i < operand.layout.distinct; ++i) {
    const Field field(operand, i);
    for_lanes(warp.tainted_lanes(registers[field.index]), [&](unsigned lane) {
      const Taint taint = warp.taint(lane, registers[field.index]);
      if (taint.bits >> field.shift & field.mask)
        add(role, operand.layout.lanes[lane] + operand.layout.elements[i], taint);
    });
  }
}

Taint ProductTaints::at(Position position) const {
  Taint sources = places_[position.row * n_ + position.column];
  sources |= rows_[position.row];
  sources |= columns_[position.column];
  return sources;
}

void ProductTaints::apply(Warp& warp, const RegisterMatrix& result, std::span<const Operand> registers) const {
  for (const Operand& operand : registers) warp.clear_taints(operand);
  if (!any()) return;
  for (std::size_t i = 0; i < result.layout.elements.size(); ++i) {
    const Field field(result, i);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const Taint sources = at(result.layout.lanes[lane] + result.layout.elements[i]);
      if (!sources) continue;
      Taint taint = warp.taint(lane, registers[field.index]);
      taint |= sources.derived(field.mask << field.shift);
      warp.set_taint(lane, registers[field.index], taint);
    }
  }
}

unsigned scales_per_row(const Spelling& spelling) {
  if (spelling.has("kind::mxf8f6f4")) return 1;
  return spelling.has("scale_vec::4X") || spelling.has("block16") ? 4 : 2;
}

MatrixSpelling::MatrixSpelling(Op op) {
  std::string shape;  // such as "m16n8k16"
  for (const std::string& word : split(op.spelling->name, ".")) {
    if (const Element* type = find_element(word)) types.push_back(type);
    if (word == "row" || word == "col") is_row_major.push_back(word == "row");
    if (word.starts_with('m') && extent_in(word, 'm') != 0) shape = word;
  }
  product.m = extent_in(shape, 'm');
  product.n = extent_in(shape, 'n');
  product.k = extent_in(shape, 'k');
  product.rounding = op.rounding;
  product.saturates = op.satfinite;
  product.uses_xor = op.spelling->has("xor");
}

}  // namespace cushim::ptx::tensor
