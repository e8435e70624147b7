#include "backend.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <sstream>

namespace tiny {
namespace {

using Kind = Expression::Kind;

/// An explicit .rn keeps the JIT from fusing a multiply and an add, so the GPU rounds as the CPU does.
const char* opcode_of(Kind operation) {
  switch (operation) {
    case Kind::add: return "add.rn";
    case Kind::sub: return "sub.rn";
    case Kind::mul: return "mul.rn";
    default: return "max";
  }
}

/// Writes the instructions for `node`, and returns the register that holds its value.
std::string emit(const Expression& node, std::ostream& body, int& registers) {
  if (node.kind == Kind::x) return "%x";
  if (node.kind == Kind::y) return "%y";
  std::string result = "%t" + std::to_string(registers++);
  if (node.kind == Kind::constant) {
    body << "  mov.f32 " << result << ", 0f" << std::hex << std::setw(8) << std::setfill('0')
         << std::bit_cast<std::uint32_t>(node.value) << ";\n";
    return result;
  }
  const std::string a = emit(*node.left, body, registers), b = emit(*node.right, body, registers);
  body << "  " << opcode_of(node.kind) << ".f32 " << result << ", " << a << ", " << b << ";\n";
  return result;
}

float interpret(const Expression& node, float x, float y) {
  if (node.kind == Kind::x) return x;
  if (node.kind == Kind::y) return y;
  if (node.kind == Kind::constant) return node.value;
  const float a = interpret(*node.left, x, y), b = interpret(*node.right, x, y);
  switch (node.kind) {
    case Kind::add: return a + b;
    case Kind::sub: return a - b;
    case Kind::mul: return a * b;
    default: return std::fmax(a, b);
  }
}

}  // namespace

std::string lower(const Expression& expression) {
  std::ostringstream body;
  int registers = 1;
  const std::string result = emit(expression, body, registers);
  return R"(.visible .entry evaluate(.param .u64 x, .param .u64 y, .param .u64 out, .param .u32 n) {
  .reg .pred %outside;
  .reg .u32 %i, %n, %block, %width;
  .reg .u64 %address;
  .reg .f32 %x, %y, %t<)" +
         std::to_string(registers) + R"(>;
  mov.u32 %i, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mad.lo.u32 %i, %block, %width, %i;
  ld.param.u32 %n, [n];
  setp.ge.u32 %outside, %i, %n;
  @%outside ret;
  ld.param.u64 %address, [x];
  mad.wide.u32 %address, %i, 4, %address;
  ld.f32 %x, [%address];
  ld.param.u64 %address, [y];
  mad.wide.u32 %address, %i, 4, %address;
  ld.f32 %y, [%address];
)" + body.str() +
         R"(  ld.param.u64 %address, [out];
  mad.wide.u32 %address, %i, 4, %address;
  st.f32 [%address], )" +
         result + R"(;
  ret;
}
)";
}

cushim::Result<Floats> run_on_gpu(const std::string& kernel, const Floats& x, const Floats& y) {
  if (x.empty()) return Floats{};
  CUSHIM_LET(left, cushim::Buffer::from(x));
  CUSHIM_LET(right, cushim::Buffer::from(y));
  CUSHIM_LET(out, cushim::Buffer::allocate(left.size()));
  const auto n = static_cast<std::uint32_t>(x.size());
  const auto build = [&](const cushim::PtxTarget& target) { return target.header() + kernel; };
  const auto launch = [&](const cushim::Kernel& compiled, const cushim::Stream& stream) {
    return compiled.launch(stream, {(n + 127) / 128, 128}, left, right, out, n);
  };
  // The text is its own key. A real back end would use a hash of its IR, and lower only on a miss.
  CUSHIM_TRY(cushim::with_kernel(kernel, "evaluate", build, launch));
  return out.to_vector<float>();
}

Floats run_on_cpu(const Expression& expression, const Floats& x, const Floats& y) {
  Floats out(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = interpret(expression, x[i], y[i]);
  return out;
}

cushim::Result<Floats> evaluate(const Expression& expression, const Floats& x, const Floats& y) {
  if (!cushim::is_available()) return run_on_cpu(expression, x, y);
  return run_on_gpu(lower(expression), x, y);
}

}  // namespace tiny
