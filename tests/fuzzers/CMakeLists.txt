# libFuzzer targets for the code that reads bytes from outside. Only the sources that follow a target's name are compiled
# again with the sanitizers. They take the place of their plain twins, and the rest comes from the usual libraries.
function(stalemate_fuzzer name seeds runs)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  add_library(${name}_instrumented OBJECT ${ARGN})
  stalemate_group_by_folder(${name}_instrumented)
  # The linker can leave a twin out only if that has an object file to itself.
  set_source_files_properties(${ARGN} DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # Optimised, they would take minutes to compile.
  target_compile_options(${name}_instrumented PRIVATE
                         -O0 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  target_compile_definitions(${name}_instrumented PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_libraries(${name}_instrumented PRIVATE corpus)
  set_target_properties(${name}_instrumented PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${name}_instrumented reports)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  stalemate_reuse_headers(${name} corpus)
  # With -runs and a folder, libFuzzer would add what it finds to that folder.
  list(TRANSFORM seeds APPEND /*)
  file(GLOB seed_files CONFIGURE_DEPENDS ${seeds})
  list(JOIN seed_files , seed_list)
  add_test(NAME ${name} COMMAND ${name} -seed=1 -runs=${runs} -timeout=20 -verbosity=0 -seed_inputs=${seed_list})
endfunction()

stalemate_fuzzer(fuzz_case_parser
                 "${PROJECT_SOURCE_DIR}/corpus/regressions;${PROJECT_SOURCE_DIR}/tests/data/cases-format-1" 5000
                 corpus/storage/codec.cpp corpus/storage/format_1.cpp corpus/storage/expectations.cpp
                 corpus/validation/validation.cpp corpus/validation/checks.cpp
                 corpus/validation/history.cpp corpus/validation/program.cpp corpus/validation/state.cpp
                 corpus/validation/python.cpp)
stalemate_fuzzer(fuzz_protocol_decoder ${CMAKE_CURRENT_SOURCE_DIR}/protocol_seeds 10000 harness/pool/protocol.cpp)
