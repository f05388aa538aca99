/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The programs that a command line names, and their libraries, which need tables before they run. */
#ifndef LEND_NAMED_H
#define LEND_NAMED_H

/*
 * Start a process that maps all those, for a scan to find, and wait until it has.  Return
 * a descriptor whose closing ends that process, or -1.
 */
int map_named_files(char *const *command);

/* Map them in this process, which has to end or exec soon: nothing is freed. */
void map_named_files_here(char *const *command);

#endif
