#include "ptx/tensor/shapes.hpp"

#include <algorithm>

#include "ptx/forms.hpp"

namespace cushim::ptx::tensor {
namespace {

struct Variant {
  Unit unit;
  std::string_view shapes, inputs, sums;  ///< lists of words; wgmma's shapes leave n out
  int least_sm;
};

constexpr std::string_view wide_wmma = "m16n16k16 m8n32k16 m32n8k16";

constexpr Variant variants[] = {
    {Unit::mma, "m8n8k4", "f16", "f16 f32", 70},
    {Unit::mma, "m16n8k8", "f16", "f16 f32", 75},
    {Unit::mma, "m16n8k16", "f16", "f16 f32", 80},
    {Unit::mma, "m16n8k8 m16n8k16", "bf16", "f32", 80},
    {Unit::mma, "m16n8k4 m16n8k8", "tf32", "f32", 80},
    {Unit::mma, "m16n8k16 m16n8k32", "e4m3 e5m2", "f16 f32", 89},
    {Unit::mma, "m16n8k32", "e4m3 e5m2 e3m2 e2m3 e2m1", "f16 f32", 120},
    {Unit::mma, "m8n8k4", "f64", "f64", 80},
    {Unit::mma, "m16n8k4 m16n8k8 m16n8k16", "f64", "f64", 90},
    {Unit::mma, "m8n8k16", "s8 u8", "s32", 75},
    {Unit::mma, "m16n8k16 m16n8k32", "s8 u8", "s32", 80},
    {Unit::mma, "m8n8k32", "s4 u4", "s32", 75},
    {Unit::mma, "m16n8k32 m16n8k64", "s4 u4", "s32", 80},
    {Unit::mma, "m8n8k128", "b1", "s32", 75},
    {Unit::mma, "m16n8k128 m16n8k256", "b1", "s32", 80},
    {Unit::wmma, wide_wmma, "f16", "f16 f32", 70},
    {Unit::wmma, wide_wmma, "bf16", "f32", 80},
    {Unit::wmma, wide_wmma, "s8 u8", "s32", 72},
    {Unit::wmma, "m16n16k8", "tf32", "f32", 80},
    {Unit::wmma, "m8n8k4", "f64", "f64", 80},
    {Unit::wmma, "m8n8k32", "s4 u4", "s32", 75},
    {Unit::wmma, "m8n8k128", "b1", "s32", 75},
    {Unit::wgmma, "m64k16", "f16", "f16 f32", 90},
    {Unit::wgmma, "m64k16", "bf16", "f32", 90},
    {Unit::wgmma, "m64k8", "tf32", "f32", 90},
    {Unit::wgmma, "m64k32", "e4m3 e5m2", "f16 f32", 90},
    {Unit::wgmma, "m64k32", "s8 u8", "s32", 90},
    {Unit::wgmma, "m64k256", "b1", "s32", 90},
};

bool lists(std::string_view list, std::string_view word) {
  const std::vector<std::string_view> words = words_of(list);
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::string shape_of(const Product& product) { return cat("m", product.m, "n", product.n, "k", product.k); }

bool is_wgmma_width(const Product& product) {
  const unsigned step = product.a->is_float() || product.n <= 32 ? 8 : 16;
  return product.n > 0 && product.n <= 256 && product.n % step == 0;
}

}  // namespace

std::string check_product(Unit unit, const Product& product, int sm) {
  const std::string shape = unit == Unit::wgmma ? cat("m", product.m, "k", product.k) : shape_of(product);
  for (const Variant& variant : variants) {
    if (variant.unit != unit || !lists(variant.shapes, shape)) continue;
    if (!lists(variant.inputs, product.a->name) || !lists(variant.inputs, product.b->name)) continue;
    if (!lists(variant.sums, product.c->name) || !lists(variant.sums, product.d->name)) continue;
    if (unit == Unit::wgmma && !is_wgmma_width(product)) continue;
    return sm >= variant.least_sm ? "" : cat("requires .target sm_", variant.least_sm, " or higher");
  }
  return cat("there is no shape ", shape_of(product), " for ", product.a->name, " by ", product.b->name, " into ",
             product.d->name);
}

bool is_wmma_fragment(const Product& shape, const Element& type, bool is_input) {
  return std::any_of(std::begin(variants), std::end(variants), [&](const Variant& variant) {
    return variant.unit == Unit::wmma && lists(variant.shapes, shape_of(shape)) &&
           lists(is_input ? variant.inputs : variant.sums, type.name);
  });
}

}  // namespace cushim::ptx::tensor
