cmake_minimum_required(VERSION 3.21...3.31)
project(strew LANGUAGES NONE)

option(STREW_WERROR "Treat compiler warnings as errors" OFF)
option(STREW_SANITIZE "Build the cpu backend with AddressSanitizer and UBSan, and no wasm" OFF)

set(kernel_dir ${PROJECT_SOURCE_DIR}/csrc/kernels)
file(GLOB kernel_sources CONFIGURE_DEPENDS ${kernel_dir}/*.cpp ${kernel_dir}/scatter/*.cpp)
set(loops_sources ${kernel_dir}/loops/loops.cpp ${kernel_dir}/loops/folding.cpp)

# No contraction into fused multiply-adds, so that every build gives the same bits.
set(kernel_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
set(warning_flags -Wall -Wextra -Wshadow)
if(STREW_WERROR)
  list(APPEND warning_flags -Werror)
endif()

# A backend that cannot be built does not fail the install. `strew info` shows the reason.
function(leave_out backend reason)
  message(WARNING "Building strew without its ${backend} backend, because ${reason}.")
  file(WRITE ${PROJECT_BINARY_DIR}/${backend}/not_built.txt "${reason}")
  install(FILES ${PROJECT_BINARY_DIR}/${backend}/not_built.txt
          DESTINATION strew/_backends/${backend})
endfunction()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter
             OPTIONAL_COMPONENTS Development.Module NumPy)
include(csrc/native/build.cmake)
if(STREW_SANITIZE)
  leave_out(wasm "a sanitizer build was asked for")
else()
  include(csrc/wasm/build.cmake)
endif()
