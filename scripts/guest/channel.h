/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The one byte stream between the launcher and the guest's init.
 *
 * Everything travels on it in order.  So when the exit status arrives, all
 * output has, and a guest that never sends one has not succeeded.
 */
#ifndef CHANNEL_H
#define CHANNEL_H

#include <stdbool.h>
#include <stddef.h>

#define MESSAGE_MAX 0x8000

enum message_type {
	/* To the guest.  An argument can take several messages; a NUL ends it. */
	MESSAGE_ARGUMENT,
	MESSAGE_TERMINAL,	/* Rows and columns, as text. */
	MESSAGE_RUN,		/* The directory to run in. */
	MESSAGE_STDIN,		/* Empty at the end of the input. */

	/* From the guest. */
	MESSAGE_READY,		/* Empty.  Until then, ^C stays with the host. */
	MESSAGE_STDOUT,
	MESSAGE_STDERR,
	MESSAGE_STATUS,		/* One byte. */
};

struct message {
	enum message_type type;
	size_t size;
	char data[MESSAGE_MAX + 1];	/* Always followed by a NUL. */
};

bool write_all(int fd, const void *data, size_t size);

/* Threads may send at the same time. */
bool channel_send(int channel, enum message_type type, const void *data, size_t size);
bool channel_receive(int channel, struct message *message);

/* Send all that can be read from FD. */
void channel_forward(int channel, enum message_type type, int fd);

#endif
