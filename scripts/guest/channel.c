// SPDX-License-Identifier: GPL-3.0-or-later
/* A message is its type in one byte, its size in two (high first), and data. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "channel.h"

#define HEADER_SIZE 3

bool write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (n <= 0)
			return false;
		done += n;
	}
	return true;
}

static bool read_all(int fd, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));

		if (n <= 0)
			return false;
		done += n;
	}
	return true;
}

bool channel_send(int channel, enum message_type type, const void *data, size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const unsigned char header[HEADER_SIZE] = { type, size >> 8, size & 0xff };
	bool sent;

	pthread_mutex_lock(&lock);
	sent = write_all(channel, header, sizeof(header)) && write_all(channel, data, size);
	pthread_mutex_unlock(&lock);
	return sent;
}

bool channel_receive(int channel, struct message *message)
{
	unsigned char header[HEADER_SIZE];

	if (!read_all(channel, header, sizeof(header)))
		return false;
	message->type = header[0];
	message->size = header[1] << 8 | header[2];
	if (message->size > MESSAGE_MAX)
		return false;
	message->data[message->size] = '\0';
	return read_all(channel, message->data, message->size);
}

void channel_forward(int channel, enum message_type type, int fd)
{
	char data[MESSAGE_MAX];
	ssize_t size;

	do
		size = TEMP_FAILURE_RETRY(read(fd, data, sizeof(data)));
	while (size > 0 && channel_send(channel, type, data, size));
}
