# `cpack` in the build folder makes a .deb of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Whilst project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Whilst runs SQL over events that have lifetimes: on recorded files, as a\nserver, or inside a C++ program.")

# The shared libraries are found from the program itself.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.87), tzdata")
# The authorities are for webhooks, and the rest for linking with the static libraries.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libcctz-dev, libfmt-dev, libhwy-dev, \
libre2-dev, libsimdjson-dev, libutf8proc-dev, libzstd-dev, zlib1g-dev")
include(CPack)
