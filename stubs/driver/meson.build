stub_sources += {
  'driver': files(
    'address_space.cpp', 'config.cpp', 'contexts.cpp', 'copies.cpp', 'devices.cpp', 'functions.cpp', 'graphs.cpp',
    'journal.cpp', 'launch.cpp', 'memory.cpp', 'modules.cpp', 'scheduler.cpp', 'services.cpp', 'streams.cpp',
  ),
}
