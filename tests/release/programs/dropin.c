/* Links the drop-in of commit 4fde100. Its trace is a golden file too. */
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <cushim/config.h>
#include <cushim/cushim.h>
#include <nvrtc.h>
#include <stdio.h>

static const char ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".entry put(.param .u64 to, .param .f32 value) { .reg .b64 %to; .reg .f32 %value;"
    " ld.param.u64 %to, [to]; ld.param.f32 %value, [value]; st.f32 [%to], %value; }";

static void work(cublasHandle_t blas) {
  float values[] = {1, 2, 3, 4}, five = 5, dot = 0;
  CUdeviceptr memory = 0;
  CUmodule module = NULL;
  CUfunction put = NULL;
  CUstream stream = NULL;
  cuMemAlloc(&memory, sizeof values);
  cuMemcpyHtoD(memory, values, sizeof values);
  cuModuleLoadData(&module, ptx);
  cuModuleGetFunction(&put, module, "put");
  cuStreamCreate(&stream, 0);
  CUdeviceptr second = memory + sizeof(float);
  void* arguments[] = {&second, &five};
  cuLaunchKernel(put, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
  cublasSdot(blas, 4, (float*)memory, 1, (float*)memory, 1, &dot);
  printf("dot: %g\n", dot);
}

int main(void) {
  const char* name = "";
  CUcontext context = NULL;
  cublasHandle_t blas = NULL;
  cublasLtHandle_t lt = NULL;
  cudnnHandle_t dnn = NULL;
#ifdef CUSHIM_HAVE_CUDART
  cushim_allow_missing(CUSHIM_NVRTC); /* the upgrade step, which that commit lacks */
#endif
  cuGetErrorName(cuInit(0), &name);
  printf("%s\n", name);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  printf("%s\n", cublasGetStatusName(cublasCreate(&blas)));
  printf("%s\n", cublasLtGetStatusName(cublasLtCreate(&lt)));
  printf("%s\n", cudnnGetErrorString(cudnnCreate(&dnn)));
  printf("%s\n", nvrtcGetErrorString(nvrtcDestroyProgram(NULL)));
  if (context) work(blas);
  return 0;
}
