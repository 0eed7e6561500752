#include "os/rdma.h"

#include "os/kernel_files.h"

#include <glob.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The number that an InfiniBand port's `state` file in /sys holds while the port is active. */
#define PORT_IS_ACTIVE 4

/* The initial user namespace, which is the one outside all containers, always has this inode
 * number. */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU

bool arx_has_slingshot(void)
{
    return access("/sys/class/cxi/cxi0", F_OK) == 0;
}

int arx_active_verbs_ports(void)
{
    glob_t ports = {.gl_pathc = 0};
    int active = 0;

    glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports);
    for (size_t i = 0; i < ports.gl_pathc; i++)
        active += arx_read_number(ports.gl_pathv[i], "state", "", 0) == PORT_IS_ACTIVE;
    globfree(&ports);
    return active;
}

bool arx_has_rdma_device(void)
{
    return arx_has_slingshot() || arx_active_verbs_ports() > 0;
}

/* This function looks for the mlx5 driver instead of a device name, because a site may rename its
 * devices. */
bool arx_has_mlx5_card(void)
{
    glob_t cards = {.gl_pathc = 0};
    const bool found = glob("/sys/bus/pci/drivers/mlx5_core/*/infiniband", 0, NULL, &cards) == 0;

    globfree(&cards);
    return found;
}

size_t arx_pinned_bytes(void)
{
    return arx_read_number("/proc/self", "status", "VmPin:", 0) * ARX_KIB;
}

/* Returns whether this process may pin memory beyond ulimit -l. The capability CAP_IPC_LOCK allows
 * that, unless the process holds the capability only inside a container's user namespace. */
static bool is_exempt_from_pin_limit(void)
{
    struct __user_cap_header_struct caller = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3] = {{0}};
    struct stat user_namespace;

    if (stat("/proc/self/ns/user", &user_namespace) == 0 &&
        user_namespace.st_ino != INITIAL_USER_NAMESPACE)
        return false;
    syscall(SYS_capget, &caller, capabilities);
    return capabilities[0].effective & 1U << CAP_IPC_LOCK;
}

size_t arx_pin_limit(void)
{
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;

    getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur >= memory || is_exempt_from_pin_limit() ? SIZE_MAX : limit.rlim_cur;
}
