# Finds NVIDIA's headers, and defines for the rest of the build:
#   have                 which libraries are supported, by their cushim::Library name
#   nvidia_headers_dep   the headers, as system headers
#   nvidia_preprocessor  the command that scan.py reads them with
#   scanner              scan.py, for the `depend_files` of whatever imports it

have = {'driver': false, 'blas': false, 'blas_lt': false, 'dnn': false, 'nvrtc': false}
nvidia_include_dirs = []
nvidia_include_args = []
scanner = files('scan.py')

if not get_option('cuda').disabled()
  nvidia_include_dirs = get_option('nvidia_include_dirs')
  if nvidia_include_dirs.length() == 0
    found = run_command(python, files('find_headers.py'), check: true).stdout().strip()
    nvidia_include_dirs = found == '' ? [] : found.split('\n')
  endif
  foreach folder : nvidia_include_dirs
    nvidia_include_args += system_include + folder
  endforeach

  cure = 'Name its folder with -Dnvidia_include_dirs=DIR, or let ci/test fetch the headers'
  if not cpp.has_header('cuda.h', args: nvidia_include_args)
    error('NVIDIA\'s cuda.h was not found. @0@, or build without CUDA with -Dcuda=disabled.'.format(cure))
  endif
  have += {'driver': true}

  foreach option, header : {'cublas': 'cublasLt.h', 'cudnn': 'cudnn.h', 'nvrtc': 'nvrtc.h'}
    usable = not get_option(option).disabled() and cpp.check_header(header, args: nvidia_include_args)
    allowed = get_option(option).require(
      usable, error_message: '@0@ is missing or does not compile. @1@.'.format(header, cure)).allowed()
    have += {'cublas': {'blas': allowed, 'blas_lt': allowed}, 'cudnn': {'dnn': allowed}, 'nvrtc': {'nvrtc': allowed}}[option]
  endforeach
endif

# For the tests and benchmarks that use the rest of a toolkit, where there is one.
toolkit_bins = []
toolkit_libs = []
foreach folder : nvidia_include_dirs
  home = import('fs').parent(folder)
  toolkit_bins += home / 'bin'
  toolkit_libs += [home / 'lib64', home / 'lib', home / 'lib64/stubs']
endforeach

nvidia_headers_dep = declare_dependency(compile_args: nvidia_include_args)
nvidia_preprocessor = cpp.cmd_array() + ['-E'] + nvidia_include_args
cudnn_major = have['dnn'] ? cpp.get_define('CUDNN_MAJOR', prefix: '#include <cudnn_version.h>', args: nvidia_include_args) : '9'
