/* Private memory for the library's own data. Running out of it ends the job. */
#pragma once

#include "base/fail.h"

/* These work as calloc and reallocarray do, but never return NULL. Release the memory with free. */
void *arx_new(size_t count, size_t size);
void *arx_resize(void *array, size_t count, size_t size);

/* The arx_table functions work like arx_new, arx_resize and free. They are for long-lived tables,
 * whose total size the counter ARX_TABLE_BYTES reports. */
void *arx_table_new(size_t count, size_t size);
void *arx_table_resize(void *table, size_t count, size_t size);
void arx_table_free(void *table);
