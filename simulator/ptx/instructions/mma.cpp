// mma.sync and wmma.mma: a warp multiplies matrices that lie in its registers.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/registers.hpp"

namespace cushim::ptx::tensor {
namespace {

struct Mma {
  Product product;
  RegisterMatrix d, a, b, c;
  std::optional<BlockScales> scales = std::nullopt;
};

/// Of each four lanes, two hold the factors of two rows of A, and one those of a column of B. The selectors say which
/// lanes, and which bytes.
BlockScales gather_scales(const Warp& warp, Op op, ProductTaints& taints) {
  BlockScales scales = *op.decoded<Mma>().scales;
  const auto factors = [&](Role role, unsigned line) {
    const std::size_t group = role == Role::a ? 4 : 6;
    const u64 byte = warp.value(0, op.group(group + 1)[0]);
    const u64 thread = warp.value(0, op.group(group + 1)[1]);
    const u64 in_quad = role == Role::a ? 2 * thread + line / 8 : thread;
    if (in_quad >= 4 || byte >= 4 || byte % scales.count != 0)
      refuse_instruction(0, cat("cannot select byte ", byte, " of thread ", thread, " as a scale"));
    const auto lane = line % 8 * 4 + static_cast<unsigned>(in_quad);
    const Taint taint = warp.taint(lane, op.group(group)[0]);
    if ((taint.bits >> 8 * byte & low_bits(u64{8} * scales.count)) != 0) taints.add(role, {line, line}, taint);
    return static_cast<u32>(warp.value(lane, op.group(group)[0]) >> 8 * byte);
  };
  const Product& product = op.decoded<Mma>().product;
  for (unsigned row = 0; row < product.m; ++row) scales.a.push_back(factors(Role::a, row));
  for (unsigned column = 0; column < product.n; ++column) scales.b.push_back(factors(Role::b, column));
  return scales;
}

void run_mma(Warp& warp, Op op) {
  const auto& mma = op.decoded<Mma>();
  const auto [a, b, sums] = Workspace::of(warp.block, mma.product);
  gather(warp, mma.a, op.group(1), a);
  gather(warp, mma.b, op.group(2), b);
  gather(warp, mma.c, op.group(3), sums);
  ProductTaints taints(mma.product);
  if (mma.scales) {
    multiply_scaled(mma.product, gather_scales(warp, op, taints), a, b, sums);
  } else {
    multiply(mma.product, a, b, sums);
  }
  scatter(warp, mma.d, op.group(0), sums);

  if (!warp.has_taints()) return;
  taints.add_registers(warp, Role::a, mma.a, op.group(1));
  taints.add_registers(warp, Role::b, mma.b, op.group(2));
  taints.add_registers(warp, Role::accumulator, mma.c, op.group(3));
  taints.apply(warp, mma.d, op.group(0));
}

template <Unit unit>
std::string decode_mma(Instruction& op, const Program& program) {
  MatrixSpelling spelling(op);
  std::vector<const Element*>& types = spelling.types;
  // wmma leaves out the types of A and B where they are f16.
  if (unit == Unit::wmma && types.size() == 2) {
    const Element* const f16 = find_element("f16");
    types = std::vector{types[0], f16, f16, types[1]};
  }

  Product& product = spelling.product;
  product.d = types[0];
  product.a = types[1];
  product.b = types[2];
  product.c = types[3];
  if (op.spelling->has("kind::mxf4") || op.spelling->has("kind::mxf4nvf4")) {
    product.a = &packed_e2m1;
    product.b = &packed_e2m1;
  }
  product.summation = summation_for(program.target.sm, unit, product);
  if (unit == Unit::mma && is_quad_pair_shape(product)) product.m = product.n = 32;

  const auto matrix = [&](Role role, const Element* type, bool is_row_major) {
    const Fragment fragment{role, product.m, product.n, product.k, type, is_row_major};
    return RegisterMatrix(fragment,
                          unit == Unit::mma ? mma_layout(fragment) : wmma_layout(fragment, program.target.sm));
  };
  const auto mma = std::make_shared<Mma>(
      Mma{product, matrix(Role::accumulator, product.d, true), matrix(Role::a, product.a, spelling.is_row_major[0]),
          matrix(Role::b, product.b, spelling.is_row_major[1]), matrix(Role::accumulator, product.c, true)});
  op.payload = mma;
  if (op.spelling->has("block_scale")) {
    if (op.group(5).size() != 2 || op.group(7).size() != 2) return "a selector is a byte and a thread, in braces";
    mma->scales = BlockScales{scales_per_row(*op.spelling), op.spelling->has("ue4m3")};
  }
  for (const std::string& wrong : {mma->d.check(op.group(0), "D"), mma->a.check(op.group(1), "A"),
                                   mma->b.check(op.group(2), "B"), mma->c.check(op.group(3), "C")}) {
    if (!wrong.empty()) return wrong;
  }
  return {};
}

}  // namespace

Family mma_forms() {
  static constexpr Form forms[] = {
      {"mma !$sparse|block_scale *", "=R+ R+ R+ R+", converged<run_mma>, Flow::own, decode_mma<Unit::mma>},
      {"mma !$sparse block_scale *", "=R+ R+ R+ R+ b32 R+ b32 R+", converged<run_mma>, Flow::own,
       decode_mma<Unit::mma>},
      {"wmma.mma *", "=R+ R+ R+ R+", converged<run_mma>, Flow::own, decode_mma<Unit::wmma>},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
