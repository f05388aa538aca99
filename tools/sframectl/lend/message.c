// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lend/message.h"
#include "util/replace.h"

struct header {
	uint64_t kind, size;
};

bool send_message(int fd, const struct message *message)
{
	const struct header header = { message->kind, message->size };

	return write_all(fd, &header, sizeof(header)) && write_all(fd, message->bytes, message->size);
}

void send_problem(int fd, const struct problem *problem)
{
	send_message(fd, &(struct message){
		problem->lacks_memory ? MESSAGE_NO_MEMORY : MESSAGE_PROBLEM, strlen(problem->text), (void *)problem->text
	});
}

static bool read_all(int fd, void *bytes, size_t size, struct problem *problem)
{
	for (ssize_t got; size; size -= got, bytes = (char *)bytes + got) {
		got = read(fd, bytes, size);
		if (got <= 0)
			return fail(problem, "the work on it broke off");
	}
	return true;
}

bool receive_message(int fd, struct message *message, uint64_t most, struct problem *problem)
{
	struct header header;
	bool ok;

	if (!read_all(fd, &header, sizeof(header), problem))
		return false;
	if (header.kind >= MESSAGE_NO_MEMORY || header.size > most)
		return fail_for_memory(problem);
	*message = (struct message){ header.kind, header.size, malloc(header.size + 1) };
	if (!message->bytes)
		return fail_for_memory(problem);

	ok = read_all(fd, message->bytes, message->size, problem);
	if (ok && message->kind == MESSAGE_PROBLEM)
		ok = fail(problem, "%.*s", (int)strnlen(message->bytes, message->size), (const char *)message->bytes);
	if (!ok)
		free(message->bytes);
	return ok;
}

bool has_whole_message(int fd)
{
	off_t at = lseek(fd, 0, SEEK_CUR);
	struct header header;
	struct stat status;

	return pread(fd, &header, sizeof(header), at) == sizeof(header) && !fstat(fd, &status) &&
	       status.st_size - at - sizeof(header) >= header.size;
}
