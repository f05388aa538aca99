// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"
#include "server.h"

#define VALID_SECONDS 3600

static int device;
static struct {
	struct fuse_in_header header;
	union {
		struct fuse_read_in read;
		char name[1 << 16];
	};
} request;

static void reply(int error, const void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request.header.unique };

	writev(device, (struct iovec[]){ { &header, sizeof(header) }, { (void *)body, size } }, 2);
}

#define REPLY(type, ...) reply(0, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

static struct fuse_attr attributes(uint64_t node, size_t size)
{
	return (struct fuse_attr){ node, size, .mode = node == FUSE_ROOT_ID ? S_IFDIR | 0755 : S_IFREG | 0644, .nlink = 1 };
}

static void answer(const char *bytes, size_t size, bool hangs)
{
	uint64_t node = request.header.nodeid, offset = MIN(request.read.offset, size);

	switch (request.header.opcode) {
	case FUSE_INIT:
		REPLY(fuse_init_out, FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION, .max_write = 4096);
		break;
	case FUSE_LOOKUP:
		node = FUSE_ROOT_ID + 1 + atoi(request.name);
		REPLY(fuse_entry_out, node, 0, VALID_SECONDS, VALID_SECONDS, .attr = attributes(node, size));
		break;
	case FUSE_GETATTR:
		REPLY(fuse_attr_out, VALID_SECONDS, .attr = attributes(node, size));
		break;
	case FUSE_OPEN:
		REPLY(fuse_open_out, .open_flags = FOPEN_DIRECT_IO);
		break;
	case FUSE_READ:
		if (!hangs)
			reply(0, bytes + offset, MIN(request.read.size, size - offset));
		break;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
		break;
	default:
		reply(ENOSYS, NULL, 0);
	}
}

pid_t serve(const char *path, const void *bytes, size_t size, bool hangs)
{
	char options[64];
	pid_t server;

	device = open("/dev/fuse", O_RDWR);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	require(!mount("tables", path, "fuse", 0, options));
	server = fork();
	if (!server) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (read(device, &request, sizeof(request)) > 0)
			answer(bytes, size, hangs);
		_exit(0);
	}
	require(server > 0 && !close(device));
	return server;
}
