#include "os/shared_mappings.h"

#include "base/trees.h"
#include "os/pages.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Under ThreadSanitizer, a server thread and the rank that runs it map each file separately,
 * instead of sharing one mapping. Their accesses are ordered through other processes, which
 * ThreadSanitizer cannot see, so it would report false races on a shared mapping. */
#ifdef __SANITIZE_THREAD__
#define MAY_REUSE_MAPPINGS false
#else
#define MAY_REUSE_MAPPINGS true
#endif

struct mapped_file {
    dev_t device;
    ino_t inode;
    char *mapping;
    int users; /* the reference count of the mapping */
};

/* The lock guards the two search trees and `bytes_mapped`. Both trees hold the records of the
 * mapped files: one is ordered by inode, and the other by address. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_inode, *by_address;
static size_t bytes_mapped;

static int compare_inodes(const void *first, const void *second)
{
    const struct mapped_file *a = first;
    const struct mapped_file *b = second;

    return a->inode != b->inode ? arx_compare(a->inode, b->inode)
                                : arx_compare(a->device, b->device);
}

static int compare_addresses(const void *first, const void *second)
{
    return arx_compare((uintptr_t)((const struct mapped_file *)first)->mapping,
                       (uintptr_t)((const struct mapped_file *)second)->mapping);
}

/* If the kernel chooses the address of a large range, this function reserves one extra huge page,
 * and then trims the range so that it starts on a huge page boundary. The kernel can use a huge
 * page only where both the address and the file offset are aligned to the huge page size. */
char *arx_mapping_reserve(char *address, size_t length)
{
    const size_t huge_page_size = arx_huge_page_size();
    const size_t slack = address == NULL && length >= huge_page_size ? huge_page_size : 0;
    char *range = mmap(address, length + slack, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (range == MAP_FAILED)
        return NULL;
    if (address != NULL && range != address) {
        munmap(range, length);
        errno = EEXIST;
        return NULL;
    }
    if (slack == 0)
        return range;
    const size_t skipped = -(uintptr_t)range % huge_page_size;

    munmap(range, skipped);
    munmap(range + skipped + length, slack - skipped);
    return range + skipped;
}

bool arx_mapping_open_at(char *reserved, int descriptor, size_t length)
{
    const int flags = descriptor >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    struct stat status;

    if (mmap(reserved, length, PROT_READ | PROT_WRITE, flags | MAP_FIXED, descriptor, 0) ==
        MAP_FAILED)
        return false;
    if (descriptor < 0)
        return true;
    if (fstat(descriptor, &status) != 0)
        return false;
    struct mapped_file *file = arx_new(1, sizeof *file);

    madvise(reserved, length, MADV_DONTDUMP);
    *file = (struct mapped_file){status.st_dev, status.st_ino, reserved, .users = 1};
    pthread_mutex_lock(&lock);
    arx_tree_insert(&by_address, file, compare_addresses);
    arx_tree_insert(&by_inode, file, compare_inodes);
    bytes_mapped += length;
    pthread_mutex_unlock(&lock);
    return true;
}

/* If this process has already mapped the file, adds a user to the existing mapping and returns its
 * address. Otherwise returns NULL. */
static char *reuse_mapping(int descriptor)
{
    struct stat status;

    if (!MAY_REUSE_MAPPINGS || descriptor < 0 || fstat(descriptor, &status) != 0)
        return NULL;
    pthread_mutex_lock(&lock);
    struct mapped_file *file = arx_tree_find(
        &by_inode, &(struct mapped_file){.device = status.st_dev, .inode = status.st_ino},
        compare_inodes);

    if (file != NULL)
        file->users++;
    pthread_mutex_unlock(&lock);
    return file != NULL ? file->mapping : NULL;
}

char *arx_mapping_open(int descriptor, size_t length)
{
    char *mapping = reuse_mapping(descriptor);

    if (mapping != NULL)
        return mapping;
    mapping = arx_mapping_reserve(NULL, length);
    if (mapping == NULL || arx_mapping_open_at(mapping, descriptor, length))
        return mapping;
    const int error = errno;

    munmap(mapping, length);
    errno = error;
    return NULL;
}

/* When mremap is given an old length of 0, it maps the same pages a second time. The system call is
 * made directly, because UCX replaces the C library's mremap, and the replacement in older UCX
 * releases drops the last argument. */
bool arx_mapping_alias(char *reserved, char *original, size_t length)
{
    return syscall(SYS_mremap, original, 0L, length, (long)(MREMAP_MAYMOVE | MREMAP_FIXED),
                   reserved) != -1;
}

bool arx_mapping_close(char *mapping, size_t length)
{
    pthread_mutex_lock(&lock);
    struct mapped_file *file =
        arx_tree_find(&by_address, &(struct mapped_file){.mapping = mapping}, compare_addresses);
    const bool is_unused = file == NULL || --file->users == 0;

    if (file != NULL && is_unused) {
        tdelete(file, &by_address, compare_addresses);
        /* Remove the record from `by_inode` only if that tree holds this very record. If the file
         * was mapped twice, the tree holds only the record of the first mapping. */
        if (arx_tree_find(&by_inode, file, compare_inodes) == file)
            tdelete(file, &by_inode, compare_inodes);
        bytes_mapped -= length;
        free(file);
    }
    pthread_mutex_unlock(&lock);
    if (is_unused)
        munmap(mapping, length);
    return is_unused;
}

size_t arx_shared_bytes_mapped(void)
{
    pthread_mutex_lock(&lock);
    const size_t bytes = bytes_mapped;
    pthread_mutex_unlock(&lock);
    return bytes;
}
