project('consumer', 'c', 'cpp', default_options: ['cpp_std=c++20'])

executable('gpu_or_cpu', 'gpu_or_cpu.cpp', dependencies: dependency('cushim'))
executable('unchanged', 'unchanged.c', dependencies: dependency('cushim-dropin'))
executable('simulated', 'simulated.cpp', dependencies: dependency('cushim-testing'))
