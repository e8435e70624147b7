// An instruction's source line, and the functions that it was inlined into.
#include "ptx/link/link.hpp"
#include "simulator/ptx/small_kernel.hpp"

namespace {

/// Its first instruction comes from the function `inlined`, in a header of the toolkit.
std::string module_inlining(const std::string& kernel, const std::string& inlined) {
  std::string bytes;
  for (const char letter : inlined) bytes += cat(int{letter}, ",");
  return cat(".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry ", kernel, R"(() {
.loc 1 20 5
.loc 1 7 3, function_name $L__info_string0, inlined_at 1 20 5
.loc 2 112 9, function_name $L__info_string1+1, inlined_at 1 7 3
trap;
}
.file 1 "/home/me/scan.cu"
.file 2 "/usr/local/cuda/include/cub/block_scan.cuh"
.section .debug_str {
$L__info_string0:
.b8 104,101,108
.b8 112,0
$L__info_string1:
.b8 32,)",
             bytes, "0\n}\n");
}

std::string chain_of(const ptx::SourceLocation& location) {
  std::string chain;
  for (const ptx::SourceFrame& frame : location.frames)
    chain += cat(frame.function, " ", frame.file, ":", frame.line, ";");
  return chain;
}

ptx::Module parsed(const std::string& text) { return std::get<ptx::Module>(ptx::Module::parse(text, {})); }

}  // namespace

TEST_CASE("a location has a frame for each function that it was inlined into, and names the user's line") {
  const ptx::Module module = parsed(module_inlining("_Z4scanPi", "_ZN12_INTERNAL_ab3cub3SumEi"));
  CHECK(chain_of(module.location(0)) ==
        "cub::Sum /usr/local/cuda/include/cub/block_scan.cuh:112;help /home/me/scan.cu:7;scan /home/me/scan.cu:20;");
  CHECK(module.location(0).frames[0].symbol == "_ZN12_INTERNAL_ab3cub3SumEi");
  CHECK(module.location(0).text() == "scan.cu:7 (PTX line 8)");
  CHECK(chain_of(BareDevice().run(module, {}, 1, 1).value().location) == chain_of(module.location(0)));
}

TEST_CASE("without line information, the only frame is the PTX function") {
  const ptx::Module module =
      parsed(".version 8.0 .target sm_80 .address_size 64 .func f() { trap; } .entry k() { trap; }");
  CHECK(chain_of(module.location(0)) == "f :0;");
  CHECK(chain_of(module.location(2)) == "k :0;");
}

TEST_CASE("linked modules keep the names of their inlined functions") {
  const ptx::LinkInput inputs[] = {{"a", module_inlining("a", "first")}, {"b", module_inlining("b", "second")}};
  const ptx::Module module = parsed(std::get<std::string>(ptx::link(inputs)));
  CHECK(module.location(0).frames[0].function == "first");
  CHECK(module.location(2).frames[0].function == "second");
}
