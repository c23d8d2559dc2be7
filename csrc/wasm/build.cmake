# The wasm backend's module, built by the ziglang package's compiler on every platform.
execute_process(COMMAND ${Python_EXECUTABLE} -m ziglang version
                RESULT_VARIABLE zig_failed OUTPUT_QUIET ERROR_QUIET)
if(zig_failed)
  leave_out(wasm "the ziglang package was not available")
  return()
endif()

set(zig_cache ${PROJECT_BINARY_DIR}/zig-cache)
set(zig ${CMAKE_COMMAND} -E env ZIG_GLOBAL_CACHE_DIR=${zig_cache} ZIG_LOCAL_CACHE_DIR=${zig_cache}
        ${Python_EXECUTABLE} -m ziglang c++ -target wasm32-freestanding -msimd128 -mbulk-memory
        -mnontrapping-fptoint -nostdlib)
file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS ${kernel_dir}/*.h)

foreach(source ${kernel_sources} ${loops_sources} ${CMAKE_CURRENT_LIST_DIR}/module.cpp)
  file(RELATIVE_PATH object ${PROJECT_SOURCE_DIR}/csrc ${source})
  string(MAKE_C_IDENTIFIER wasm_${object} object)
  add_custom_command(
    OUTPUT ${object}.o
    COMMAND ${zig} -std=c++20 -O2 -g0 -fno-exceptions -fno-rtti ${kernel_flags}
            ${warning_flags} -DSTREW_TARGET=baseline -c ${source} -o ${object}.o
    DEPENDS ${source} ${kernel_headers}
    VERBATIM)
  list(APPEND wasm_objects ${object}.o)
endforeach()

add_custom_command(
  OUTPUT kernels.wasm
  COMMAND ${zig} -O2 -s -Wl,--no-entry -Wl,-z,stack-size=262144 ${wasm_objects} -o kernels.wasm
  DEPENDS ${wasm_objects}
  VERBATIM)
add_custom_command(
  OUTPUT kernels.cwasm
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/precompile.py kernels.wasm kernels.cwasm
  DEPENDS kernels.wasm
  VERBATIM)
add_custom_target(wasm_module ALL DEPENDS kernels.cwasm)
install(FILES ${PROJECT_BINARY_DIR}/kernels.wasm ${PROJECT_BINARY_DIR}/kernels.cwasm
        DESTINATION strew/_backends/wasm)
