# What `make install` and `make package` put in place.
include(CMakePackageConfigHelpers)

set(libraries perflet)
set(headers ${PROJECT_SOURCE_DIR}/include/perflet)
if(PERFLET_PROFILE)
  list(APPEND libraries perflet-profile)
endif()

# A header says in its first comment if it is of libperflet-profile.
file(GLOB all_headers CONFIGURE_DEPENDS ${headers}/*.h)
foreach(header ${all_headers})
  file(STRINGS ${header} mention REGEX "Part of libperflet-profile" LIMIT_COUNT 1)
  if(PERFLET_PROFILE OR NOT mention)
    list(APPEND installed_headers ${header})
  endif()
endforeach()
install(FILES ${installed_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/perflet)

# The .pc files find the rest from where they are, so the tree can be moved.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM PERFLET_DEPENDENCY_NAMES PREPEND -l OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
foreach(library ${libraries})
  install(TARGETS ${library} EXPORT perflet)
  if(PERFLET_SHARED)
    install(TARGETS ${library}-shared EXPORT perflet)
  endif()
  configure_file(${library}.pc.in ${library}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/perflet)
install(EXPORT perflet NAMESPACE perflet:: FILE perflet-config.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(perflet-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/perflet-config-version.cmake DESTINATION ${cmake_folder})

# The manual of the commands is made from their --help, so it needs a program that runs here.
set(manual ${CMAKE_CURRENT_BINARY_DIR}/man)
if(PERFLET_PROFILE AND NOT CMAKE_CROSSCOMPILING)
  set(program $<TARGET_FILE:perflet-cli>)
endif()
file(GLOB manual_tools CONFIGURE_DEPENDS make-manual *.awk)
add_custom_command(OUTPUT manual.stamp
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual ${manual} ${PROJECT_VERSION} "${program}" ${installed_headers}
  COMMAND ${CMAKE_COMMAND} -E touch manual.stamp
  DEPENDS ${manual_tools} ${installed_headers} ${program} COMMENT "" VERBATIM)
add_custom_target(perflet-manual ALL DEPENDS manual.stamp)
install(DIRECTORY ${manual}/ DESTINATION ${CMAKE_INSTALL_MANDIR})

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
if(PERFLET_PROFILE)
  install(TARGETS perflet-cli)
  configure_file(perflet-agent.service.in perflet-agent.service @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/perflet-agent.service DESTINATION lib/systemd/system)
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME perflet)
  # Debian's zsh looks for a package's completions in a folder of its own.
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()
  install(FILES completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${zsh_folder} RENAME _perflet)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The perflet developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler with whole stacks, and a library for perf_event_open")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "It gives whole, named stacks for unmodified programs, with no flags, no root\nand no frame pointers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libcapstone4, libcurl4, libdebuginfod1, libpfm4")
set(CPACK_STRIP_FILES ON)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
