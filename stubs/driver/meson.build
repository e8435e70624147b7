stub_sources += {'driver': files('services.cpp')}
