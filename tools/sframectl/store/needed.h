/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The libraries that ld.so would load with a program. */
#ifndef STORE_NEEDED_H
#define STORE_NEEDED_H

#include "util/files.h"

/*
 * If PATH, which begins with ROOT, is a program for glibc's loader, add that loader and the
 * program's libraries to FOUND, and the names of those that it lacks to MISSING.
 */
void find_needed(const char *root, const char *path, path_list *found, path_list *missing);

/* The same on this system, for any program or library.  musl's loader searches much as glibc's does. */
void find_all_needed(const char *path, path_list *found);

#endif
