manual = \
	doc/administering.md doc/api.md doc/design.md doc/guarantees.md doc/messages.md \
	doc/migration.md doc/mpi.md doc/performance.md doc/running.md \
	doc/settings.md doc/times.svg doc/tools.md doc/tutorial.md
nobase_dist_doc_DATA = README.md NEWS.md CONTRIBUTING.md COPYING $(manual)
EXTRA_DIST += doc/api.awk doc/man.awk quickstart

man_MANS = doc/armci.3 doc/armci-settings.7 doc/armci-tools.1
CLEANFILES += $(man_MANS)
make_man_page = $(AM_V_GEN)$(MKDIR_P) doc && $(AWK) -f $(srcdir)/doc/man.awk -v version=$(VERSION) \
	-v name=$(basename $(@F)) -v section=$(subst .,,$(suffix $@))
doc/armci.3: doc/api.md doc/man.awk
	$(make_man_page) -v summary='one-sided communication on MPI-3' $< >$@
doc/armci-settings.7: doc/settings.md doc/man.awk
	$(make_man_page) -v summary='environment variables of armci-rma' $< >$@
doc/armci-tools.1: doc/tools.md doc/man.awk
	$(make_man_page) -v summary='check, time and profile armci-rma' $< >$@

# So that `man ARMCI_Put` and `man armci-check` work.
call_pages = $$(sed -n 's|^\(ARMCI.*\)|man3/\1.3|p; s|^\(armci.*\)|man3/\1.3|p' $(srcdir)/tests/abi/names.txt)
tool_pages = $(patsubst %,man1/armci-%.1,bench bench-compare check config heatmap)
install-data-hook:
	for page in $(call_pages); do echo .so man3/armci.3 >"$(DESTDIR)$(mandir)/$$page"; done
	for page in $(tool_pages); do echo .so man1/armci-tools.1 >"$(DESTDIR)$(mandir)/$$page"; done
uninstall-local:
	for page in $(call_pages) $(tool_pages); do rm -f "$(DESTDIR)$(mandir)/$$page"; done

.PHONY: update-api
update-api:
	cd $(srcdir) && $(AWK) -f doc/api.awk include/armci.h include/message.h include/armcix.h >doc/api.md
