# Run by CPack on the staged files, to put them as Debian expects.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/doc/slotwise/LICENSE ${share}/doc/slotwise/copyright)
if(EXISTS ${share}/man/man1/slotwise.1)
  execute_process(COMMAND gzip -9n ${share}/man/man1/slotwise.1 COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
