/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The module's device, which anyone may open.  Each request checks the caller's rights.
 */
#ifndef _DL_SFRAME_DEVICE_H
#define _DL_SFRAME_DEVICE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define SFRAME_DEVICE_NAME	"sframe"

/**
 * struct sframe_call - one of the ops of stacktrace_setup(2) that lend
 * @op:   which
 * @args: the call's other arguments
 */
struct sframe_call {
	__u64	op;
	__u64	args[4];
};

/**
 * struct sframe_lent_text - code for which a table is lent, as /proc/PID/sframe would show it
 * @pid:   a thread that has it
 * @flags: 0
 * @start: the lowest address to look at; set to the first of the code
 * @end:   set to its end
 */
struct sframe_lent_text {
	__s32	pid;
	__u32	flags;
	__u64	start;
	__u64	end;
};

/* The first returns what the system call would.  The second fails with ENOENT if there is none. */
#define SFRAME_IOC_CALL		_IOW(0xbe, 1, struct sframe_call)
#define SFRAME_IOC_FIND_LENT	_IOWR(0xbe, 2, struct sframe_lent_text)

#ifndef __KERNEL__
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#define SFRAME_DEVICE		"/dev/" SFRAME_DEVICE_NAME

/* As ioctl(), but this fails with ENOSYS if the module is not loaded. */
static inline long sframe_ask_device(unsigned long request, void *argument)
{
	int device = open(SFRAME_DEVICE, O_RDONLY | O_CLOEXEC);
	long result;

	if (device < 0) {
		errno = errno == ENOENT ? ENOSYS : errno;
		return -1;
	}
	result = ioctl(device, request, argument);
	close(device);
	return result;
}

/* As stacktrace_setup(), for an op that lends: by the system call, or else by the module. */
static inline long sframe_lending_call(int op, __u64 lender, __u64 first, __u64 second, __u64 flags)
{
	struct sframe_call call = { op, { lender, first, second, flags } };

	if (getauxval(AT_STACKTRACE_SETUP))
		return stacktrace_setup(op, lender, first, second, flags);
	return sframe_ask_device(SFRAME_IOC_CALL, &call);
}
#endif

#endif /* _DL_SFRAME_DEVICE_H */
