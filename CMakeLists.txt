cmake_minimum_required(VERSION 3.21...3.31)
project(strew LANGUAGES NONE)

option(STREW_WERROR "Treat compiler warnings as errors" OFF)

set(kernel_dir ${PROJECT_SOURCE_DIR}/csrc/kernels)
file(GLOB kernel_sources CONFIGURE_DEPENDS ${kernel_dir}/*.cpp ${kernel_dir}/scatter/*.cpp)
set(loops_source ${kernel_dir}/loops/loops.cpp)

# No contraction into fused multiply-adds, so that every build gives the same bits.
set(kernel_flags -ffp-contract=off -fno-math-errno -fno-strict-aliasing)
set(warning_flags -Wall -Wextra -Wshadow)
if(STREW_WERROR)
  list(APPEND warning_flags -Werror)
endif()

include(csrc/native/build.cmake)
