# The cpu backend's extension module.
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  leave_out(cpu "no C++ compiler was found")
  return()
endif()
if(NOT Python_Development.Module_FOUND OR NOT Python_NumPy_FOUND)
  leave_out(cpu "Python's header files were not found")
  return()
endif()

enable_language(CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <mutex>
  typedef float Vector __attribute__((vector_size(16)));
  Vector larger(Vector a, Vector b) { return a > b ? a : b; }
  constinit int status = 0;
  int main() { return status; }
]] STREW_COMPILER_FITS)
if(NOT STREW_COMPILER_FITS)
  leave_out(cpu "the C++ compiler was not GCC 10, Clang 10 or later")
  return()
endif()

find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(native_flags ${kernel_flags} ${warning_flags})
if(STREW_SANITIZE)
  list(APPEND native_flags -O1 -g1 -fsanitize=address,undefined -fno-sanitize=vptr
       -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" STREW_X86)
if(STREW_X86)
  # On Skylake and its successors, a jump across a 32-byte boundary slows its whole loop.
  include(CheckCXXCompilerFlag)
  set(align_jumps -mbranches-within-32B-boundaries)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set(align_jumps -Wa,${align_jumps})
  endif()
  check_cxx_compiler_flag(${align_jumps} STREW_ALIGNS_JUMPS)
  if(STREW_ALIGNS_JUMPS)
    list(APPEND native_flags ${align_jumps})
  endif()
endif()
if(MSVC) # clang-cl
  list(TRANSFORM native_flags PREPEND "/clang:")
endif()

file(GLOB native_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${native_sources} ${kernel_sources})
target_compile_options(_native PRIVATE ${native_flags})
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_native PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

function(add_loops name)
  add_library(loops_${name} OBJECT ${loops_sources})
  target_compile_definitions(loops_${name} PRIVATE STREW_TARGET=${name})
  target_compile_options(loops_${name} PRIVATE ${native_flags} ${ARGN})
  target_link_libraries(_native PRIVATE loops_${name})
endfunction()

if(NOT STREW_SANITIZE)
  set_source_files_properties(${kernel_dir}/loops/folding.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
add_loops(baseline)
if(STREW_X86)
  target_compile_definitions(_native PRIVATE STREW_X86)
  add_loops(avx2 -mavx2 -mpopcnt)
  add_loops(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mpopcnt -mprefer-vector-width=512)
endif()

install(TARGETS _native LIBRARY DESTINATION strew/_backends/cpu)
