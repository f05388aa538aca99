/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Who can read a file, by modes and POSIX ACLs: finding that out, and making it so. */
#ifndef STORE_ACCESS_H
#define STORE_ACCESS_H

#include <stdint.h>

#include "store/readers.h"

/*
 * Add to READERS those who can reach and read the file PATH, which has no links
 * in it.  Its first SKIP bytes are a root, which bars the store to whomever it
 * bars the file.  If the file no longer has this STAMP, add nobody.
 */
void add_readers_of(struct readers *readers, const char *path, size_t skip, uint64_t stamp);

enum grant { GRANT_FAILED, GRANTED_TO_SOME, GRANTED };

/*
 * Let READERS read FD, and only us write it.  If the file system refuses, let
 * fewer read it.  At no moment can anyone read it who neither could nor should.
 */
enum grant grant_reading(int fd, const struct readers *readers);

#endif
