// wgmma: four warps multiply matrices in shared memory, each for 16 of the 64 rows. And setmaxnreg.
#include "ptx/instructions/lanewise.hpp"
#include "ptx/tensor/registers.hpp"
#include "ptx/tensor/shared_operand.hpp"
#include "ptx/tensor/warpgroup.hpp"

namespace cushim::ptx::tensor {
namespace {

struct Wgmma {
  Product product;  ///< of one warp
  RegisterMatrix d, a;
  bool a_in_registers = false;
  bool transposes_a = false;
  bool transposes_b = false;
};

void run_wgmma(Warp& warp, Op op) {
  const auto& wgmma = op.decoded<Wgmma>();
  const Product& product = wgmma.product;
  const u64 async = issue_wgmma(warp, op.group(0));
  warp.observe_convergence();

  const auto [a, b, sums] = Workspace::of(warp.block, product);
  ProductTaints taints(product);
  ChunkSet chunks(warp, warp.block);
  const auto read = [&](Role role, const Operand& descriptor, bool is_transposed, unsigned first_line,
                        Matrix elements) {
    const SharedOperand operand{role, MatrixDescriptor::of_wgmma(warp.value(0, descriptor)), is_transposed, first_line};
    read_shared_operand(warp, product, operand, elements, taints, chunks);
  };
  if (wgmma.a_in_registers) {
    gather(warp, wgmma.a, op.group(1), a);
    taints.add_registers(warp, Role::a, wgmma.a, op.group(1));
  } else {
    read(Role::a, op.group(1)[0], wgmma.transposes_a, warp.index % warps_per_group * rows_per_warp, a);
  }
  read(Role::b, op.group(2)[0], wgmma.transposes_b, 0, b);
  chunks.observe_by_warp(warp, async);

  const bool accumulates = warp.value(0, op.group(3)[0]) != 0;
  if (accumulates) {
    gather(warp, wgmma.d, op.group(0), sums);
    taints.add_registers(warp, Role::accumulator, wgmma.d, op.group(0));
  } else {
    std::memset(sums.data(), 0, sums.size_bytes());
  }
  multiply(product, a, b, sums);
  scatter(warp, wgmma.d, op.group(0), sums);
  taints.apply(warp, wgmma.d, op.group(0));
}

/// The constants after scale-d: the signs of floats, and then whether 16-bit floats in shared memory are transposed.
std::string decode_signs_and_transposes(Op op, const Program& program, Wgmma& wgmma) {
  std::vector<s32> values;
  for (std::size_t i = op.starts[3] + 1u; i < op.operands.size(); ++i)
    values.push_back(static_cast<s32>(program.constant(op.operands[i])));
  const Element& type = *wgmma.product.a;
  const std::size_t signs = type.is_float() ? 2 : 0;
  const std::size_t transposes = type.bits != 16 ? 0 : wgmma.a_in_registers ? 1 : 2;
  if (values.size() != signs + transposes) return cat("it takes ", signs + transposes, " constants after scale-d");
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 1 && values[i] != (i < signs ? -1 : 0)) return "a scale is 1 or -1, and a transpose is 0 or 1";
  }
  wgmma.product.negates = signs > 0 && values[0] != values[1];
  wgmma.transposes_a = transposes == 2 && values[2] == 1;
  wgmma.transposes_b = transposes > 0 && values.back() == 1;
  return {};
}

std::string decode_wgmma(Instruction& op, const Program& program) {
  const MatrixSpelling spelling(op);
  const auto wgmma = std::make_shared<Wgmma>();
  op.payload = wgmma;
  Product& product = wgmma->product;
  product = spelling.product;
  product.c = product.d = spelling.types[0];
  product.a = spelling.types[1];
  product.b = spelling.types[2];
  if (!product.a->is_float() && product.n > 32 && product.n % 16 != 0)
    return "with integers, an n above 32 is a multiple of 16";
  product.summation = summation_for(program.target.sm, Unit::wgmma, product);
  product.m = rows_per_warp;

  const Fragment a{Role::a, product.m, product.n, product.k, product.a, true};
  const Fragment d{Role::accumulator, product.m, product.n, product.k, product.d, true};
  wgmma->a = {a, mma_layout(a)};
  wgmma->d = {d, mma_layout(d)};
  wgmma->a_in_registers = op.group(1).size() > 1;
  if (std::string wrong = wgmma->d.check(op.group(0), "D"); !wrong.empty()) return wrong;
  if (std::string wrong = wgmma->a.check(op.group(1), "A"); wgmma->a_in_registers && !wrong.empty()) return wrong;
  if (!wgmma->a_in_registers && !op.group(1)[0].is_wide) return "a matrix descriptor has 64 bits";
  return decode_signs_and_transposes(op, program, *wgmma);
}

void run_wgmma_commit(Warp& warp, Op) { commit_wgmmas(warp); }

void run_wgmma_wait(Warp& warp, Op op) { wait_for_wgmmas(warp, warp.value(0, op.operands[0])); }

/// The registers that a block got at its launch. Each quarter of the multiprocessor has its own, for every fourth warp.
class RegisterPool final : public Extension {
 public:
  static constexpr unsigned least_per_thread = 24, most_per_thread = 256, step = 8;

  explicit RegisterPool(const Block& block)
      : at_launch_(static_cast<u32>(round_up(block.launch.kernel.register_limit, step))),
        per_thread_(block.warps.size(), at_launch_) {}

  static RegisterPool& of(Warp& warp) { return warp.block.extensions.get<RegisterPool>(warp.block); }

  /// The most that each of the warp's threads can have now.
  unsigned most_for(const Warp& warp) const {
    unsigned most = per_thread_[warp.index];
    for (std::size_t other = warp.index % warps_per_group; other < per_thread_.size(); other += warps_per_group)
      most += at_launch_ - per_thread_[other];
    return most;
  }
  void set(const Warp& warp, unsigned count) { per_thread_[warp.index] = count; }

 private:
  const unsigned at_launch_;
  std::vector<unsigned> per_thread_;  ///< by warp
};

std::string explain_setmaxnreg(Warp& warp, Op op, unsigned lane) {
  return cat("waits for registers: each thread asks for ", warp.value(lane, op.operands[0]), ", and can have only ",
             RegisterPool::of(warp).most_for(warp), " until other warps give some back");
}

void run_setmaxnreg(Warp& warp, Op op) {
  // ptxas ignores it unless the kernel's directives say how many registers a thread starts with.
  if (!warp.converge() || warp.block.launch.kernel.register_limit == 0) return;
  RegisterPool& pool = RegisterPool::of(warp);
  const auto count = static_cast<unsigned>(warp.value(0, op.operands[0]));
  if (count > pool.most_for(warp)) return warp.retry(warp.lanes, explain_setmaxnreg);
  pool.set(warp, count);
}

std::string decode_setmaxnreg(Instruction& op, const Program& program) {
  const u64 count = program.constant(op.operands[0]);
  const bool fits = count >= RegisterPool::least_per_thread && count <= RegisterPool::most_per_thread &&
                    count % RegisterPool::step == 0;
  return fits ? "" : "the count of registers is a multiple of 8, from 24 to 256";
}

}  // namespace

Family wgmma_forms() {
  static constexpr Form forms[] = {
      {"wgmma.mma_async !sp *", "=R+ R+ u64 R #? #? #? #?", converged<run_wgmma>, Flow::own, decode_wgmma},
      {"wgmma.fence *", "", converged<do_nothing>},
      {"wgmma.commit_group *", "", converged<run_wgmma_commit>},
      {"wgmma.wait_group *", "#", converged<run_wgmma_wait>},
      {"setmaxnreg inc|dec sync aligned u32", "#", run_setmaxnreg, Flow::mixed, decode_setmaxnreg},
  };
  return forms;
}

}  // namespace cushim::ptx::tensor
