# Installs the licence of each library that the program bundles, links statically or takes headers from.
#
# conda keeps those texts in its package cache, outside the environment. That cache may be cleaned at any time, so they
# are copied when the build is first configured.
set(licenses ${PROJECT_BINARY_DIR}/licenses)
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
cmake_path(GET compiler_folder PARENT_PATH toolchain)

# Copies the files of a conda package that match `pattern` into the folder for `library`.
function(stalemate_license library package pattern)
  file(GLOB record ${toolchain}/conda-meta/${package}-[0-9]*.json)
  cmake_path(GET pattern FILENAME name)
  file(GLOB texts ${licenses}/${library}/${name})
  if(record AND NOT texts)
    file(READ ${record} json)
    string(JSON unpacked ERROR_VARIABLE error GET "${json}" link source)
    file(GLOB texts ${unpacked}/${pattern})
    file(COPY ${texts} DESTINATION ${licenses}/${library} FOLLOW_SYMLINK_CHAIN)
  endif()
  if(NOT texts)
    install(CODE "message(WARNING \"No ${name} of ${library} was found. Add it before you pass the result on.\")")
  endif()
endfunction()

stalemate_license(boost libboost-headers info/licenses/LICENSE*)
stalemate_license(cli11 cli11 info/licenses/LICENSE*)
stalemate_license(fmt fmt info/licenses/LICENSE*)
stalemate_license(libfuzzer compiler-rt info/licenses/compiler-rt/LICENSE*)
stalemate_license(magic_enum magic_enum info/licenses/LICENSE*)
stalemate_license(nlohmann_json nlohmann_json info/licenses/LICENSE*)
stalemate_license(rapidcheck rapidcheck info/licenses/LICENSE*)
# GCC's packages hold only the exception to the GPL, and those of binutils the GPL itself.
stalemate_license(gcc libgcc share/licenses/gcc-libs/RUNTIME.LIBRARY.EXCEPTION)
stalemate_license(gcc binutils info/licenses/COPYING3)

install(DIRECTORY ${licenses} TYPE DOC OPTIONAL)
