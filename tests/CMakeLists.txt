find_package(GTest REQUIRED)

# Tests are not optimised, which halves the time that they take to build.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
stalemate_group_by_folder(test_support)
target_compile_options(test_support PUBLIC -O0 -Wno-deprecated-declarations)  # RapidCheck uses std::aligned_storage.
target_link_libraries(test_support PUBLIC fuzz GTest::gtest)
stalemate_precompile(test_support ${STALEMATE_COMMON_HEADERS} <gtest/gtest.h> <rapidcheck.h>)
set_source_files_properties(support/binary.cpp PROPERTIES
                            COMPILE_DEFINITIONS STALEMATE_BINARY="$<TARGET_FILE:stalemate>")

add_executable(provision setup/provision.cpp)
target_link_libraries(provision PRIVATE test_support)
stalemate_reuse_headers(provision test_support)
add_test(NAME provision COMMAND provision)
set_tests_properties(provision PROPERTIES FIXTURES_SETUP pytorch)

# One executable for each folder.
foreach(layer corpus harness oracles reports fuzz)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    stalemate_group_by_folder(${layer}_tests)
    target_link_libraries(${layer}_tests PRIVATE test_support GTest::gmock GTest::gtest_main)
    stalemate_reuse_headers(${layer}_tests test_support)
    add_test(NAME ${layer} COMMAND ${layer}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${layer} PROPERTIES FIXTURES_REQUIRED pytorch ENVIRONMENT RC_PARAMS=seed=1)
  endif()
endforeach()
if(TARGET fuzz_tests)
  add_dependencies(fuzz_tests stalemate)
  # It is the longest by far, so it starts first, and what tests users' models runs beside it. A suite whose name
  # begins with Slow shares the helpers of its file, and runs with the long tests.
  set(of_models "Check*:Locate*:ReduceScript*:Wheel*:Aim*:Bisect*:Triton*")
  add_test(NAME models COMMAND fuzz_tests --gtest_filter=${of_models} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(models PROPERTIES FIXTURES_REQUIRED pytorch)
  set_tests_properties(fuzz PROPERTIES COST 1000 ENVIRONMENT "RC_PARAMS=seed=1;GTEST_FILTER=-${of_models}:Slow*")
endif()
set_property(SOURCE fuzz/install_test.cpp fuzz/wheel_test.cpp PROPERTY COMPILE_DEFINITIONS BUILD_FOLDER="${PROJECT_BINARY_DIR}"
             CMAKE_PROGRAM="${CMAKE_COMMAND}" CPACK_PROGRAM="${CMAKE_CPACK_COMMAND}")

add_subdirectory(fuzzers)

add_executable(manual_lists manual/lists.cpp)
target_link_libraries(manual_lists PRIVATE corpus)
stalemate_reuse_headers(manual_lists corpus)
add_test(NAME manual_lists COMMAND manual_lists --check WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
find_program(PYTHON_PROGRAM python3 REQUIRED)
add_test(NAME manual_bugs COMMAND ${PYTHON_PROGRAM} ${CMAKE_CURRENT_SOURCE_DIR}/manual/bugs.py --check)

# What is slow by nature. Only `./stalemate test --long` builds and runs it.
file(GLOB long_sources CONFIGURE_DEPENDS long/*.cpp)
add_executable(long_tests EXCLUDE_FROM_ALL ${long_sources})
stalemate_group_by_folder(long_tests)
target_link_libraries(long_tests PRIVATE test_support GTest::gmock GTest::gtest_main)
stalemate_reuse_headers(long_tests test_support)
add_dependencies(long_tests stalemate)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
