# The mistake of linking NVIDIA's library as well as the drop-in.
cmake_minimum_required(VERSION 3.20)
project(beside C)
find_package(cushim REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(unchanged unchanged.c)
target_link_libraries(unchanged PRIVATE cushim::dropin CUDA::cublas)
target_link_options(unchanged PRIVATE LINKER:--no-as-needed)
