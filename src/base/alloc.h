/* This module allocates heap memory for the library's own data. If memory runs out, the module ends
 * the job, so callers need not check for failure. */
#pragma once

#include "base/fail.h"

/* arx_new works like calloc and arx_resize works like reallocarray, but neither returns NULL. The
 * caller releases the memory with free. */
void *arx_new(size_t count, size_t size);
void *arx_resize(void *array, size_t count, size_t size);

/* The arx_table functions work like arx_new, arx_resize and free, and also keep the counter
 * ARX_TABLE_BYTES equal to the total size of the tables. Use them for data that lives long. */
void *arx_table_new(size_t count, size_t size);
void *arx_table_resize(void *table, size_t count, size_t size);
void arx_table_free(void *table);
