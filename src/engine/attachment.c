#include "engine/attachment.h"

#include "engine/router.h"
#include "procs/world.h"

#include <errno.h>

static void ask_own_server(struct arx_command command, void *result, size_t bytes)
{
    struct arx_router *router = arx_router_begin();

    arx_client_ask(router->client, command, result, bytes);
    arx_router_end(router);
}

static bool attach(int descriptor, size_t file_offset, size_t length, uint32_t *key,
                   struct arx_reason *why)
{
    const struct arx_directory *servers = arx_router.mode.servers;
    const struct arx_region_note note = {file_offset, length, servers->rank};
    struct arx_attach_result result;

    if (!arx_descriptor_send(&servers->mailbox, descriptor, &note, sizeof note)) {
        arx_explain(why,
                    "rank %d cannot pass memory to its server (%s); the two must share a user and "
                    "a network namespace, or set ARMCI_RANKS_PER_THREAD=1",
                    arx_world.rank, strerror(errno));
        return false;
    }
    ask_own_server((struct arx_command){.kind = ARX_COMMAND_ATTACH}, &result, sizeof result);
    if (result.error != 0)
        arx_explain(why, "the server of rank %d cannot map %zu bytes (%s); raise ulimit -v or -n",
                    arx_world.rank, length, strerror(result.error));
    *key = result.key;
    return result.error == 0;
}

static void detach(uint32_t key)
{
    ask_own_server((struct arx_command){.kind = ARX_COMMAND_DETACH, .key = key}, NULL, 0);
}

static void leave_attached(uint32_t key)
{
    (void)key;
}

const struct arx_window_server arx_attachment = {attach, detach};
const struct arx_window_server arx_attachment_to_ending_server = {NULL, leave_attached};
