/* Finding things out about the shared libraries of this process.
 *
 * A library is named by a function that it exports, given as a string. Taking the function's
 * address would not do: in code that was compiled without -fPIC, that is the address of a stub in
 * the program itself. */
#pragma once

#include "base/compiler.h"

/* Whether `address` lies in the library that exports `symbol`. */
bool arx_library_holds(const char *symbol, const void *address);

/* Opens the first plug-in that matches a glob pattern in the folder of the library that exports
 * `symbol`. Returns a handle for dlclose, or NULL. */
void *arx_library_open_beside(const char *symbol, const char *pattern);

/* Runs the destructors and exit handlers of the library that exports `symbol`, and no others. Only
 * _exit may follow. Returns false, and runs nothing, if the symbol is in no shared library. */
bool arx_library_run_destructors(const char *symbol);
