// A shared library with device code, for habits.cu.
namespace {

__constant__ int seven = 7;
__global__ void add(int* value) { *value += seven; }

}  // namespace

extern "C" void add_seven(int* value) { add<<<1, 1>>>(value); }
