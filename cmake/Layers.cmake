# Headers that are not ours and that many sources include. Parsing them is most of the time that a small file takes.
set(STALEMATE_COMMON_HEADERS
    <algorithm> <array> <atomic> <chrono> <cmath> <deque> <filesystem> <functional> <future> <map> <memory> <mutex>
    <optional> <random> <ranges> <set> <span> <string> <thread> <unordered_map> <unordered_set> <variant> <vector>
    <boost/pfr.hpp> <fmt/format.h> <fmt/ranges.h> <magic_enum/magic_enum.hpp> <nlohmann/json.hpp>)

# Precompiles the headers that follow for `target`, if that is turned on.
function(stalemate_precompile target)
  if(STALEMATE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  endif()
endfunction()

# Lets `target` use the headers that were precompiled for `owner`, which must have the same flags.
function(stalemate_reuse_headers target owner)
  if(STALEMATE_PRECOMPILE_HEADERS AND NOT target STREQUAL owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()

# With CMAKE_UNITY_BUILD, compiles the sources of each folder of `target` as one. They then instantiate each template
# once between them, for the compiler and for clang-tidy alike. So no two sources of a folder may define one name.
function(stalemate_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# One library for the folder `name`, linked to the libraries that follow.
function(stalemate_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "^fuzz/cli/")
  add_library(${name} STATIC ${sources})
  stalemate_group_by_folder(${name})
  target_link_libraries(${name} PUBLIC ${ARGN})
  stalemate_reuse_headers(${name} corpus)
endfunction()
