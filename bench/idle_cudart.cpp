// A program of many .cu files and cuBLAS, which makes no CUDA call.
extern "C" int cublasCreate_v2();

void (*last_launcher)() = nullptr;

int main(int count, char**) { return count > 9 ? cublasCreate_v2() : 0; }
