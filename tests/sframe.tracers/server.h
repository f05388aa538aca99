/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A FUSE file system without a page cache.  Every number names a file, and all have the same bytes. */
#ifndef SERVER_H
#define SERVER_H

#include <stdbool.h>
#include <sys/types.h>

/* Mount it at PATH, and return the process that serves it.  If it HANGS, it answers no read. */
pid_t serve(const char *path, const void *bytes, size_t size, bool hangs);

#endif
