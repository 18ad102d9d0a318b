find_package(GTest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC fuzz GTest::gtest)

# One executable for each folder. Tests are not optimised, which halves the time that they take to build.
foreach(layer corpus harness oracles reports fuzz)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_compile_options(${layer}_tests PRIVATE -O0)
    target_link_libraries(${layer}_tests PRIVATE test_support GTest::gtest_main)
    add_test(NAME ${layer} COMMAND ${layer}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()
