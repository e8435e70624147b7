stub_sources += {'dnn': files('convolution.cpp', 'descriptors.cpp')}
