project(
  'hornbeam',
  'c',
  'cython',
  meson_version: '>=1.3',
  # Release wheels switch the limited API on; a free-threaded Python could not build with it.
  default_options: ['buildtype=release', 'c_std=c11', 'python.allow_limited_api=false'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')

checks = get_option('checked') ? 'True' : 'False'
add_project_arguments(
  '-Xboundscheck=' + checks,
  '-Xinitializedcheck=' + checks,
  '-Xwraparound=False',
  '-Xcdivision=True',
  '-Xauto_pickle=False',
  '-Xfreethreading_compatible=True',
  '-I' + meson.project_source_root() / 'src',
  language: 'cython',
)
# Fused multiply-adds round differently, so the tree would depend on the processor.
add_project_arguments(
  cc.get_supported_arguments('-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math'),
  language: 'c',
)
# An inline function gets a loop of its own for each constant argument, but only if it is inlined.
add_project_arguments(
  cc.get_supported_arguments('--param=max-inline-insns-single=800'),
  language: 'c',
)
# These modules spend their time in loops of a few instructions.
unrolled = ['buckets', 'bucket_rows']

kernels = {
  'common': ['shape', 'workspace'],
  'encode': ['distinct'],
  'presort': ['column', 'radix', 'source', 'table'],
  'criteria': ['kaplan_meier', 'medians'],
  'screen': ['buckets', 'tallies', 'totals'],
  'search': [
    'bucket_cuts', 'bucket_rows', 'level_cuts', 'level_sums', 'median_cuts', 'preview', 'primary',
    'screening', 'splitter', 'subsets', 'surrogates', 'thresholds', 'walk',
  ],
  'partition': ['divide', 'sides'],
  'grow': ['builder', 'flatten', 'frontier', 'nodes'],
  'prune': ['budget', 'held_out', 'links', 'shrink'],
  'lookahead': ['branch', 'fork', 'trials'],
  'evaluate': ['forced', 'quantiles', 'summaries', 'sums'],
  'predict': ['gates', 'pack', 'rows', 'shapley', 'traverse'],
}
# What Cython would add to every module for memoryviews. Compiling it once shortens the build.
shared = '_memoryviews'
py.extension_module(
  shared,
  custom_target(
    output: shared + '.c',
    command: [
      meson.get_compiler('cython').cmd_array(), '-3', '-Xfreethreading_compatible=True',
      '--generate-shared', '@OUTPUT@',
    ],
  ),
  limited_api: '3.11',
  subdir: 'hornbeam/_kernels',
  install: true,
)
foreach step, names : kernels
  folder = 'hornbeam/_kernels' / step
  py.install_sources('src' / folder / '__init__.py', subdir: folder)
  foreach name : names
    py.extension_module(
      name,
      'src' / folder / name + '.pyx',
      include_directories: 'src/hornbeam/_kernels/common',
      dependencies: cc.find_library('m', required: false),
      c_args: name in unrolled ? cc.get_supported_arguments('-funroll-loops') : [],
      cython_args: '--shared=hornbeam._kernels.' + shared,
      limited_api: '3.11',
      subdir: folder,
      install: true,
    )
    py.install_sources('src' / folder / name + '.pyi', subdir: folder)
  endforeach
endforeach

# The kernels' folder also holds their sources, and perhaps modules from another build.
py.install_sources('src/hornbeam/_kernels/__init__.py', subdir: 'hornbeam/_kernels')
install_subdir('src/hornbeam', install_dir: py.get_install_dir(), exclude_directories: '_kernels')
