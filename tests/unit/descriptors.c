/* Passing descriptors through a descriptor socket. */
#include "os/descriptors.h"
#include "expect.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SENDERS = 128 };

static void test_many_unreceived(struct arx_descriptor_socket *descriptor_socket,
                                 const int *pipe_ends)
{
    for (int i = 0; i < SENDERS; i++)
        EXPECT(arx_descriptor_send(&descriptor_socket->address, pipe_ends[1], &i, sizeof i));
    for (int i = 0; i < SENDERS; i++) {
        int note = -1;
        const int descriptor = arx_descriptor_receive(descriptor_socket, &note, sizeof note, false);

        EXPECT_EQ(note, i);
        EXPECT_EQ(write(descriptor, &i, sizeof i), sizeof i);
        EXPECT(read(pipe_ends[0], &note, sizeof note) > 0 && note == i);
        close(descriptor);
    }
}

static void test_wrong_messages_are_dropped(struct arx_descriptor_socket *descriptor_socket,
                                            int descriptor)
{
    struct arx_descriptor_socket_address guessed = descriptor_socket->address;
    long note = 1;

    guessed.secret[1]++;
    EXPECT(arx_descriptor_send(&guessed, descriptor, &note, sizeof note));
    EXPECT(arx_descriptor_send(&descriptor_socket->address, descriptor, &note, 1));
    EXPECT(arx_descriptor_receive(descriptor_socket, &note, sizeof note, false) < 0 &&
           errno == EAGAIN);
}

static void test_waiting(struct arx_descriptor_socket *descriptor_socket, int descriptor)
{
    const pid_t child = fork();
    int status;

    if (child == 0) {
        usleep(20000);
        _exit(!arx_descriptor_send(&descriptor_socket->address, descriptor, NULL, 0));
    }
    EXPECT_EQ(close(arx_descriptor_receive(descriptor_socket, NULL, 0, true)), 0);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

int main(void)
{
    struct arx_descriptor_socket descriptor_socket;
    int pipe_ends[2];

    EXPECT(pipe(pipe_ends) == 0 && arx_descriptor_socket_open(&descriptor_socket));
    const int first_unused = dup(0);
    close(first_unused);
    test_many_unreceived(&descriptor_socket, pipe_ends);
    test_wrong_messages_are_dropped(&descriptor_socket, pipe_ends[1]);
    test_waiting(&descriptor_socket, pipe_ends[1]);
    EXPECT_EQ(dup(0), first_unused);
    arx_descriptor_socket_close(&descriptor_socket);
    EXPECT(!arx_descriptor_send(&descriptor_socket.address, pipe_ends[1], NULL, 0) &&
           errno == ECONNREFUSED);
    return report_success(expectations_met);
}
