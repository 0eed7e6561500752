src_libinternal_la_SOURCES += \
	src/profile/advice.c \
	src/profile/file.c src/profile/file.h \
	src/profile/json.c \
	src/profile/record.c src/profile/record.h \
	src/profile/summary.c src/profile/summary.h \
	src/profile/table.c \
	src/profile/tallies.h \
	src/runtime/profiling.c src/runtime/profiling.h
