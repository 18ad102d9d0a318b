# Sets LibFuzzer_LIBRARY to the libFuzzer that comes with the compiler, in its form without a `main`.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
                OUTPUT_VARIABLE clang_resources OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_library(LibFuzzer_LIBRARY
             NAMES clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR} clang_rt.fuzzer_no_main
             HINTS ${clang_resources}/lib/linux ${clang_resources}/lib/${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibFuzzer REQUIRED_VARS LibFuzzer_LIBRARY
                                  REASON_FAILURE_MESSAGE "Build with Clang, and install its compiler-rt.")
