# NVML.
nvml_test = executable('nvml_test', 'nvml_test.cpp', dependencies: dropin_deps, kwargs: test_program)
runs += [['NVML, simulated', 'simulated', nvml_test, simulated], ['NVML', 'gpu', nvml_test, {}]]
