# Makes the files that match `pattern` available to `target` as `stalemate::<symbol>()`: see corpus/storage/embedded.hpp.
function(stalemate_embed target symbol pattern)
  file(GLOB paths CONFIGURE_DEPENDS ${pattern})
  set(entries "")
  set(arrays "")
  set(index 0)
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME name)
    file(RELATIVE_PATH relative ${CMAKE_BINARY_DIR}/embedded ${path})
    string(APPEND arrays "constexpr unsigned char file${index}[] = {\n#embed \"${relative}\" suffix(,)\n0};\n")
    string(APPEND entries "{\"${name}\", {reinterpret_cast<const char*>(file${index}), sizeof file${index} - 1}},\n")
    math(EXPR index "${index} + 1")
  endforeach()

  set(source ${CMAKE_BINARY_DIR}/embedded/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "corpus/storage/embedded.hpp"
namespace stalemate {
namespace {
@arrays@}
std::vector<EmbeddedFile> @symbol@() { return {
@entries@}; }
}
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}" COMPILE_OPTIONS -Wno-c23-extensions)
  target_sources(${target} PRIVATE ${source})
endfunction()
