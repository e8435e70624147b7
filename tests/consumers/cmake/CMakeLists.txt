cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(cushim 0.1 REQUIRED)

add_executable(gpu_or_cpu gpu_or_cpu.cpp)
target_link_libraries(gpu_or_cpu PRIVATE cushim::cushim)
add_executable(unchanged unchanged.c)
target_link_libraries(unchanged PRIVATE cushim::dropin)
add_executable(simulated simulated.cpp)
target_link_libraries(simulated PRIVATE cushim::testing)
