# `cmake --install` and CPack. The result can be moved anywhere, and needs only the system's C library.
include(GNUInstallDirs)

set(private_libraries ${CMAKE_INSTALL_LIBDIR}/stalemate)
file(RELATIVE_PATH way_to_libraries /${CMAKE_INSTALL_BINDIR} /${private_libraries})
set(run_path "$ORIGIN/${way_to_libraries}")
set_target_properties(stalemate PROPERTIES INSTALL_RPATH ${run_path})

install(TARGETS stalemate RUNTIME_DEPENDENCY_SET libraries)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION ${private_libraries}
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt)\\.so")
# conda-forge's compiler adds its own environment to the run path, and CMake would leave that part in.
install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/stalemate\"
                             NEW_RPATH \"${run_path}\")")
install(DIRECTORY corpus/regressions DESTINATION ${CMAKE_INSTALL_DATADIR}/stalemate)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
include(Licenses)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME stalemate-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
