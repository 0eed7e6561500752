ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src
# The last lets the shared library inline its own functions, none of which can be replaced anyway.
AM_CFLAGS = -std=c11 -Wall -Wextra -fno-semantic-interposition

if WRAPS_CC
export MPICH_CC = $(WRAPPED_CC)
export OMPI_CC = $(WRAPPED_CC)
export I_MPI_CC = $(WRAPPED_CC)
endif

CLEANFILES =
EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 .github .gitignore

include src/local.mk
include packaging/local.mk
include tools/local.mk
include examples/local.mk
include doc/local.mk
include tests/local.mk
