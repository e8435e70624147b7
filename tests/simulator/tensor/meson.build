# Tensor cores and Hopper's asynchronous units. Python loads the driver itself, so it must be a plain native one.
if not is_native or is_sanitized or is_windows or is_macos
  subdir_done()
endif
foreach name : ['replay', 'programs']
  script = files(name + '_test.py')
  scripts += [[f'tensor @name@, simulated', 'simulated', script, simulated], [f'tensor @name@', 'gpu', script, {}]]
endforeach
scripts += [['tensor mistakes', 'simulated', files('mistakes_test.py'), simulated]]
scripts += [['Blackwell', 'simulated', files('blackwell_test.py'), simulated]]
