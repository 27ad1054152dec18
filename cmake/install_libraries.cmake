# Runs at install time. Copies mpirun, and all that it and the program load from the environment.

set(launchers mpirun prterun prted)
list(TRANSFORM launchers PREPEND ${environment}/bin/)
execute_process(COMMAND ldd ${program} ${launchers} ${loaded_late} OUTPUT_VARIABLE listing)
string(REGEX MATCHALL "=> [^\n]* \\(0x" libraries "${listing}")
list(TRANSFORM libraries REPLACE "^=> (.*) \\(0x$" "\\1")
list(REMOVE_DUPLICATES libraries)

function(copy_file file folder)
  cmake_path(GET file FILENAME name)
  file(REAL_PATH ${file} real)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/${home}/${folder} RENAME ${name}
    TYPE PROGRAM MESSAGE_NEVER)
endfunction()

foreach(library IN LISTS libraries loaded_late)
  cmake_path(IS_PREFIX environment ${library} NORMALIZE is_ours)
  if(is_ours)
    copy_file(${library} lib)
  endif()
endforeach()
foreach(launcher IN LISTS launchers)
  copy_file(${launcher} bin)
endforeach()

file(MAKE_DIRECTORY $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin)
foreach(name tarjuma tarjuma-mpirun)
  file(CREATE_LINK ../${home}/bin/${name} $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/${name} SYMBOLIC)
endforeach()
