/* A server checks each request against its own tables, and a bad one ends it with a message. */
#include "expect.h"
#include "memory/window.h"
#include "server/execute.h"

#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 4096, KEY = 1 << 22, CALLER = 5 };

static _Alignas(ARX_CACHE_LINE) char memory[SIZE + ARX_WINDOW_TAIL];
static char reply[ARX_MESSAGE_BYTES];

struct message {
    union {
        struct arx_command command;
        struct arx_short_command short_command;
    };
    union {
        struct arx_level level;
        uint32_t distances[2];
        long first_word;
    };
    long data[2];
};

static size_t execute(struct message message, size_t length)
{
    const struct arx_request_header header = {.answer = ARX_ANSWER_REPLY};
    struct arx_attachment attachment = {ARX_ATTACHMENT_ATTACHED, KEY, .memory = memory,
                                        .size = SIZE};
    struct arx_server_state state = {.attachments = {.table = &attachment, .count = 1}};

    return arx_execute(
               &state,
               (struct arx_request){CALLER, &header, (char *)&message, (char *)&message + length},
               reply)
        .length;
}

/* Two words, 16 bytes apart, that end with the attachment. */
static struct message good_put(void)
{
    return (struct message){.command = {ARX_COMMAND_SHAPE, ARX_PUT, .levels = 1, .key = KEY,
                                        .bytes = 8, .start = 64, .offset = SIZE - 64 - 24},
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

static struct message short_message(enum arx_command_kind kind, uint32_t position, long operand)
{
    struct message message = {
        .short_command = {kind, ARX_FETCH_ADD, sizeof(long), .key = KEY, .position = position}};

    memcpy(message.short_command.operand, &operand, sizeof operand);
    return message;
}

static void test_short_commands(void)
{
    const size_t length = sizeof(struct arx_short_command);

    EXPECT_EQ(execute(short_message(ARX_COMMAND_RMW, SIZE - 8, 1L << 40), length), 8);
    EXPECT_EQ(arx_word_load(reply, 8), 22);
    EXPECT_EQ(execute(short_message(ARX_COMMAND_SHAPE, SIZE - 24, 24), length), 24);
    EXPECT_EQ(arx_word_load(reply + 16, 8), 22 + (1L << 40));
    expect_rejection(short_message(ARX_COMMAND_RMW, SIZE - 7, 1), length, "reaches outside");
    expect_rejection(short_message(ARX_COMMAND_SHAPE, SIZE - 24, 25), length, "reaches outside");
    expect_rejection(short_message(ARX_COMMAND_SHAPE, 0, 0), length, "type or length");
    expect_rejection(short_message(ARX_COMMAND_SHAPE, 0, (1L << 32) + 8), length,
                     "unknown command");
    expect_rejection(short_message(ARX_COMMAND_DETACH, 0, 8), length, "unknown command");
}

int main(void)
{
    long landed[3];

    EXPECT_EQ(execute(good_put(), sizeof(struct message)), 0);
    memcpy(landed, memory + SIZE - sizeof landed, sizeof landed);
    EXPECT(landed[0] == 11 && landed[1] == 0 && landed[2] == 22);
    test_short_commands();

    expect_rejection(good_put(), sizeof(struct message) - 8, "cut short");
    REJECTS(m.command.offset++, "reaches outside");
    REJECTS(m.command.offset = (uint64_t)-8, "reaches outside");
    REJECTS(m.command.start = (uint64_t)-8, "reaches outside");
    REJECTS(m.level.stride = -SIZE, "reaches outside");
    REJECTS((m.command.kind = ARX_COMMAND_SEGMENTS, m.command.count = 2, m.distances[1] = 17),
            "reaches outside");
    REJECTS((m.command.kind = ARX_COMMAND_RMW, m.command.offset = SIZE - 64 - 7),
            "reaches outside");
    REJECTS((m.command.levels = 0, m.command.bytes = 25), "reaches outside");
    REJECTS((m.command.levels = 0, m.command.offset = 0, m.command.bytes = 25), "cut short");
    REJECTS((m.command.levels = 0, m.command.op = ARX_RMW), "wrong operation");
    REJECTS(m.command.key = 2 * KEY, "may have been freed");
    REJECTS(m.command.key = KEY + 1, "may have been freed");
    REJECTS(m.command.levels = 9, "too many levels");
    REJECTS(m.level.count = 0, "wrong count");
    REJECTS(m.command.op = ARX_RMW, "wrong operation");
    REJECTS((m.command.op = ARX_ACC, m.command.type = ARX_DCOMPLEX),
            "wrong operation, type or length");
    REJECTS((m.command.op = ARX_GET, m.level = (struct arx_level){4000, 0}), "too long a reply");
    REJECTS((m.command.kind = ARX_COMMAND_RMW, m.command.bytes = 3), "wrong read-modify-write");
    REJECTS(m.command.kind = ARX_COMMAND_TICKET, "wrong read-modify-write");
    REJECTS(m.command.kind = ARX_COMMAND_DETACH, "another rank's memory");
    REJECTS(m.command.kind = ARX_COMMAND_WATCH_OUTBOX, "reaches outside");
    REJECTS((m.command.kind = ARX_COMMAND_WATCH_OUTBOX, m.command.offset = 0), "cannot be its own");
    REJECTS(m.command.kind = 99, "unknown command");
    return report_success(expectations_met);
}
