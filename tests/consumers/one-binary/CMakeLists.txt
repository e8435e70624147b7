# A CUDA project of the usual shape, which knows nothing of cushim.
cmake_minimum_required(VERSION 3.20)
project(one_binary CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_library(kernels STATIC kernels.cu)
set_target_properties(kernels PROPERTIES POSITION_INDEPENDENT_CODE ON CUDA_SEPARABLE_COMPILATION ON)
add_library(backend SHARED backend.cpp)
target_link_libraries(backend PRIVATE kernels CUDA::cudart CUDA::cublas CUDA::cuda_driver)
add_executable(app app.cpp)
target_link_libraries(app PRIVATE backend CUDA::cudart)

add_executable(app_with_static_cudart app.cpp backend.cpp kernels.cu)
target_link_libraries(app_with_static_cudart PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cuda_driver)
