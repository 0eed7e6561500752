/* This module inspects the shared libraries that this process has loaded.
 *
 * The caller identifies a library by the name of a function that the library exports. The
 * function's address would not identify the library, because in code compiled without -fPIC that
 * address points to a stub in the main program. */
#pragma once

#include "base/compiler.h"

/* Returns whether `address` lies in the library that exports `symbol`. */
bool arx_library_holds(const char *symbol, const void *address);

/* Finds the folder of the library that exports `symbol`, and calls dlopen on the first file there
 * that matches the glob `pattern`. Returns the handle, which the caller passes to dlclose, or NULL
 * on failure. */
void *arx_library_open_beside(const char *symbol, const char *pattern);

/* Runs the destructors and atexit handlers of only the library that exports `symbol`. Afterwards
 * the caller must do nothing but call _exit. Returns false, and runs nothing, if no shared library
 * exports the symbol. */
bool arx_library_run_destructors(const char *symbol);
