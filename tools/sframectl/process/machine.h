/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What /proc says about the machine as a whole. */
#ifndef PROCESS_MACHINE_H
#define PROCESS_MACHINE_H

/* The sysctl kernel.NAME, or OTHERWISE if that cannot be read. */
long kernel_setting(const char *name, long otherwise);

#endif
