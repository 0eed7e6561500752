# Files that name the installation's folders, which only make knows in full.
substitute = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]prefix@|$(prefix)|g' \
	-e 's|[@]bindir@|$(bindir)|g' \
	-e 's|[@]libdir@|$(libdir)|g' -e 's|[@]includedir@|$(includedir)|g' \
	-e 's|[@]pkgdatadir@|$(pkgdatadir)|g' -e 's|[@]VERSION@|$(VERSION)|g' \
	-e 's|[@]MPICC@|$(MPICC)|g' -e 's|[@]MPICC_PATH@|$(MPICC_PATH)|g' \
	-e 's|[@]LAUNCHER@|$(LAUNCHER)|g' -e 's|[@]LIBRARIES@|$(strip -larmci $(LIBS))|g' $< >$@

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/armci.pc
cmakedir = $(libdir)/cmake/ARMCI
cmake_DATA = packaging/ARMCIConfig.cmake packaging/ARMCIConfigVersion.cmake

$(pkgconfig_DATA) $(cmake_DATA): %: %.in Makefile
	$(substitute)

CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)
EXTRA_DIST += packaging/armci.pc.in packaging/ARMCIConfig.cmake.in \
	packaging/ARMCIConfigVersion.cmake.in packaging/spack/package.py
