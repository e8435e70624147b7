# A project with .cu files whose tests run on the simulated GPU. docs/simulator/cudart.md quotes it.
cmake_minimum_required(VERSION 3.20)
project(consumer CXX CUDA)
enable_testing()

find_package(cushim REQUIRED)

# The program as it ships. `cushim simulate` puts the stand-in in front of NVIDIA's libcudart.
add_executable(saxpy_test saxpy_test.cu)
set_target_properties(saxpy_test PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
add_test(NAME saxpy COMMAND cushim::cli simulate -- $<TARGET_FILE:saxpy_test>)

# A program that is linked to the stand-in, and so can use cushim::testing.
add_executable(overrun_test overrun_test.cu)
set_target_properties(overrun_test PROPERTIES CUDA_RUNTIME_LIBRARY None)
target_compile_options(overrun_test PRIVATE -std=c++20) # CUDA_STANDARD 20 needs CMake 3.25.2
target_link_libraries(overrun_test PRIVATE cushim::cudart cushim::testing)
add_test(NAME overrun COMMAND overrun_test)
