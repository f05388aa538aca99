/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * Why a walk of a user stack ended: the field "end" of the tracepoint
 * sframe:sframe_walk.  See Documentation/userspace-api/stacktrace_setup.rst.
 */
#ifndef _UAPI_LINUX_STACKTRACE_END_H
#define _UAPI_LINUX_STACKTRACE_END_H

#define STACKTRACE_END_OUTERMOST	0
#define STACKTRACE_END_NO_TABLE		1
#define STACKTRACE_END_PAGE_MISSING	2
#define STACKTRACE_END_NOT_FOLLOWABLE	3
#define STACKTRACE_END_BAD_TABLE	4
#define STACKTRACE_END_DEPTH_LIMIT	5

#endif /* _UAPI_LINUX_STACKTRACE_END_H */
