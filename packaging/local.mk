# $(call relative,FROM,TO). Installed files find each other by such paths, so the whole can be moved.
relative = $(shell realpath -ms --relative-to='$(1)' '$(2)')

# Files that name the installation's folders, which only make knows in full.
substitute = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed \
	$(foreach from,bindir libdir,$(foreach to,prefix libdir includedir pkgdatadir, \
	    -e 's|[@]$(from)_to_$(to)@|$(call relative,$($(from)),$($(to)))|g')) \
	-e 's|[@]VERSION@|$(VERSION)|g' -e 's|[@]MPICC@|$(MPICC)|g' \
	-e 's|[@]MPICC_PATH@|$(MPICC_PATH)|g' -e 's|[@]LAUNCHER@|$(LAUNCHER)|g' \
	-e 's|[@]DEFAULT_PROGRESS@|$(DEFAULT_PROGRESS)|g' \
	-e 's|[@]LIBRARIES@|$(strip -larmci $(LIBS))|g' $< >$@

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/armci.pc
cmakedir = $(libdir)/cmake/ARMCI
cmake_DATA = packaging/ARMCIConfig.cmake packaging/ARMCIConfigVersion.cmake

$(pkgconfig_DATA) $(cmake_DATA): %: %.in Makefile
	$(substitute)

CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)
EXTRA_DIST += packaging/armci.pc.in packaging/ARMCIConfig.cmake.in \
	packaging/ARMCIConfigVersion.cmake.in
