#include "os/libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

/* Returns the shared library that contains `address`. Returns NULL if no shared library contains
 * it, for example because the address is in the main program. */
static const struct link_map *library_containing(const void *address)
{
    struct link_map *library;
    Dl_info details;

    if (dladdr1(address, &details, (void **)&library, RTLD_DL_LINKMAP) == 0)
        return NULL;
    return *library->l_name != '\0' ? library : NULL;
}

static const struct link_map *library_exporting(const char *symbol)
{
    return library_containing(dlsym(RTLD_DEFAULT, symbol));
}

bool arx_library_holds(const char *symbol, const void *address)
{
    return library_containing(address) == library_exporting(symbol);
}

void *arx_library_open_beside(const char *symbol, const char *pattern)
{
    const struct link_map *library = library_exporting(symbol);
    const char *slash = library != NULL ? strrchr(library->l_name, '/') : NULL;
    char path[PATH_MAX];
    glob_t found;

    if (slash == NULL)
        return NULL;
    snprintf(path, sizeof path, "%.*s/%s", (int)(slash - library->l_name), library->l_name,
             pattern);
    if (glob(path, GLOB_BRACE, NULL, &found) != 0)
        return NULL;
    void *plug_in = dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL);

    globfree(&found);
    return plug_in;
}

bool arx_library_run_destructors(const char *symbol)
{
    const struct link_map *library = library_exporting(symbol);
    void (**destructors)(void) = NULL;
    size_t count = 0;

    if (library == NULL)
        return false;
    for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_FINI_ARRAY)
            destructors = (void (**)(void))(library->l_addr + entry->d_un.d_ptr);
        else if (entry->d_tag == DT_FINI_ARRAYSZ)
            count = entry->d_un.d_val / sizeof *destructors;
    /* Call the destructors in reverse order, as the dynamic linker would. The compiler adds one
     * destructor that runs the handlers which the library registered with atexit. */
    while (destructors != NULL && count > 0)
        destructors[--count]();
    return true;
}
