/* A server checks each request against its own tables, and a bad one ends it with a message. */
#include "expect.h"
#include "memory/window.h"
#include "os/shared_mappings.h"
#include "server/execute.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 4096, KEY = 1 << 22, CALLER = 5 };

static _Alignas(ARX_CACHE_LINE) char memory[SIZE + ARX_WINDOW_TAIL_BYTES];
static char reply[ARX_MAX_MESSAGE_BYTES];

struct message {
    struct arx_command command;
    union {
        struct arx_level level;
        uint32_t distances[2];
        long first_word;
    };
    long data[2];
};

static size_t execute(struct message message, size_t length)
{
    const struct arx_request_header header = {.answer = ARX_ANSWER_RESULTS};
    struct arx_attachment attachment = {ARX_ATTACHMENT_ATTACHED, KEY, .memory = memory,
                                        .size = SIZE};
    struct arx_command_context state = {.attachments = {.table = &attachment, .count = 1}};

    return arx_execute(
               &state,
               (struct arx_request){CALLER, header, (char *)&message, (char *)&message + length},
               reply)
        .length;
}

/* Two words, 16 bytes apart, that end with the attachment. */
static struct message good_put(void)
{
    return (struct message){.command = {ARX_COMMAND_SHAPE, .key = KEY, .position = SIZE - 24,
                                        .bytes = 8, .count = 1, .op = ARX_PUT},
                            .level = {2, 16},
                            {11, 22}};
}

static void expect_rejection(struct message message, size_t length, const char *complaint)
{
    char text[512] = "";
    int ends[2];
    int status;

    snprintf(test_context, sizeof test_context, "%s", complaint);
    EXPECT_EQ(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        execute(message, length);
        _exit(0);
    }
    close(ends[1]);
    EXPECT(read(ends[0], text, sizeof text - 1) > 0);
    close(ends[0]);
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 1);
    EXPECT(strstr(text, "a request from MPI rank 5") != NULL && strstr(text, complaint) != NULL);
}

#define REJECTS(change, complaint)                              \
    do {                                                        \
        struct message m = good_put();                          \
        (void)(change);                                         \
        expect_rejection(m, sizeof(struct message), complaint); \
    } while (0)

static void test_words(void)
{
    struct message message = {.command = {ARX_COMMAND_RMW, ARX_LONG, ARX_FETCH_ADD, .key = KEY,
                                          .position = SIZE - 8, .operand = 1L << 40}};

    EXPECT_EQ(execute(message, sizeof message.command), 8);
    EXPECT_EQ(arx_word_load(reply, 8), 22);
    EXPECT_EQ(arx_word_load(memory + SIZE - 8, 8), 22 + (1L << 40));
    message.command.update = ARX_COMPARE_SWAP;
    expect_rejection(message, sizeof message.command, "cut short");
}

/* An attach can fail after the server has mapped the owner's file. */
static void test_closing_after_failed_attach(void)
{
    const size_t length = 4 * (size_t)sysconf(_SC_PAGESIZE);
    const struct arx_attachment_note note = {0, length, length, CALLER};
    struct arx_attachments attachments = {.comm = MPI_COMM_NULL};
    const int file = memfd_create("attachment", 0);

    EXPECT(ftruncate(file, (off_t)length) == 0);
    EXPECT(arx_descriptor_socket_open(&attachments.descriptor_socket));
    EXPECT(arx_descriptor_send(&attachments.descriptor_socket.address, file, &note, sizeof note));
    arx_attachments_receive_descriptors(&attachments);
    EXPECT_EQ(arx_shared_bytes_mapped(), length);
    arx_attachments_close(&attachments);
    EXPECT_EQ(arx_shared_bytes_mapped(), 0);
    close(file);
}

int main(void)
{
    long landed[3];

    EXPECT_EQ(execute(good_put(), sizeof(struct message)), 0);
    memcpy(landed, memory + SIZE - sizeof landed, sizeof landed);
    EXPECT(landed[0] == 11 && landed[1] == 0 && landed[2] == 22);
    test_words();
    test_closing_after_failed_attach();

    expect_rejection(good_put(), sizeof(struct message) - 8, "cut short");
    REJECTS(m.command.position++, "reaches outside");
    REJECTS(m.command.position = (uint64_t)-8, "reaches outside");
    REJECTS(m.level.stride = -SIZE, "reaches outside");
    REJECTS((m.command.kind = ARX_COMMAND_SEGMENTS, m.distances[0] = 17), "reaches outside");
    REJECTS((m.command.kind = ARX_COMMAND_SEGMENTS, m.command.count = 3), "cut short");
    REJECTS((m.command.kind = ARX_COMMAND_RMW, m.command.position = SIZE - 3), "reaches outside");
    REJECTS((m.command.count = 0, m.command.bytes = 25), "reaches outside");
    REJECTS((m.command.count = 0, m.command.position = 0, m.command.bytes = 25), "cut short");
    REJECTS((m.command.count = 0, m.command.op = ARX_RMW), "wrong operation");
    REJECTS(m.command.key = 2 * KEY, "may have been freed");
    REJECTS(m.command.key = KEY + 1, "may have been freed");
    REJECTS(m.command.count = 9, "too many levels");
    REJECTS(m.level.count = 0, "wrong count");
    REJECTS(m.command.op = ARX_RMW, "wrong operation");
    REJECTS((m.command.op = ARX_ACC, m.command.type = ARX_DCOMPLEX),
            "wrong operation, type or length");
    REJECTS((m.command.op = ARX_GET, m.level = (struct arx_level){ARX_MAX_MESSAGE_BYTES, 0}),
            "too long a reply");
    REJECTS((m.command.kind = ARX_COMMAND_RMW, m.command.type = ARX_DOUBLE),
            "wrong read-modify-write");
    REJECTS(m.command.kind = ARX_COMMAND_TICKET, "wrong read-modify-write");
    REJECTS(m.command.kind = ARX_COMMAND_DETACH, "another rank's memory");
    REJECTS(m.command.stripe_shift = 60, "stripe size");
    REJECTS(m.command.kind = 99, "unknown command");
    return report_success(expectations_met);
}
