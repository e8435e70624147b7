// Compiles one source, for which a release has left an entry in the disk cache.
#include <cushim/compile.hpp>
#include <iostream>

int main() {  // NOLINT(bugprone-exception-escape)
  const cushim::CudaSource source{
      .code =
          "#include <cuda_fp16.h>\n#include \"given.h\"\n"
          "template <class T> __global__ void put(T* x) { *x = GIVEN; }",
      .options = {"-DOPTION"},
      .headers = {{"given.h", "#define GIVEN 2"}},
      .name_expressions = {"put<int>"},
  };
  const cushim::CompiledSource compiled = cushim::compile_to_ptx(source, "sm_80").value();
  std::cout << compiled.from_cache << " " << compiled.lowered_names.at("put<int>") << " " << compiled.image << "\n";
}
