cmake_minimum_required(VERSION 3.25)
project(stalemate VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_path(BOOST_PFR_INCLUDE_DIR boost/pfr.hpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(magic_enum REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)

# One library a folder, each linked to the one before it.
function(stalemate_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/fuzz/cli/")
  add_library(${name} STATIC ${sources} corpus/embedded.hpp)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Makes the text of `files` available to `target` as `stalemate::<symbol>()`: see corpus/embedded.hpp.
function(stalemate_embed target symbol)
  set(entries "")
  set(arrays "")
  set(index 0)
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME name)
    file(RELATIVE_PATH relative ${CMAKE_BINARY_DIR}/embedded ${path})
    string(APPEND arrays "constexpr unsigned char file${index}[] = {\n#embed \"${relative}\" suffix(,)\n0};\n")
    string(APPEND entries "{\"${name}\", {reinterpret_cast<const char*>(file${index}), sizeof file${index} - 1}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source ${CMAKE_BINARY_DIR}/embedded/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "#include \"corpus/embedded.hpp\"\nnamespace stalemate {
namespace {\n${arrays}}\nstd::vector<EmbeddedFile> ${symbol}() { return {\n${entries}}; }\n}\n")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}"
                              COMPILE_OPTIONS "-Wno-c23-extensions")
  target_sources(${target} PRIVATE ${source})
endfunction()

stalemate_layer(corpus fmt::fmt magic_enum::magic_enum nlohmann_json::nlohmann_json)
target_include_directories(corpus PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(corpus SYSTEM PUBLIC ${BOOST_PFR_INCLUDE_DIR})
stalemate_layer(harness corpus Threads::Threads)
stalemate_layer(oracles harness)
stalemate_layer(reports oracles)

execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
                OUTPUT_VARIABLE clang_resources OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(LIBFUZZER NAMES clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR} clang_rt.fuzzer_no_main
             HINTS ${clang_resources}/lib/linux ${clang_resources}/lib/${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu REQUIRED)
stalemate_layer(fuzz reports rapidcheck ${LIBFUZZER})

file(GLOB worker_files CONFIGURE_DEPENDS harness/worker/*.py)
stalemate_embed(harness worker_files ${worker_files})
file(GLOB page_files CONFIGURE_DEPENDS reports/page/*)
stalemate_embed(reports page_files ${page_files})
file(GLOB regression_files CONFIGURE_DEPENDS corpus/regressions/*.json)
stalemate_embed(corpus regression_files ${regression_files})

file(GLOB cli_sources CONFIGURE_DEPENDS fuzz/cli/*.cpp)
add_executable(stalemate ${cli_sources})
target_link_libraries(stalemate PRIVATE fuzz CLI11::CLI11)
target_compile_definitions(stalemate PRIVATE STALEMATE_VERSION="${PROJECT_VERSION}")

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
