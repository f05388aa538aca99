/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Stamps, by which a stored table is known to be current: one of its file, and one of the program that made it. */
#ifndef STORE_STAMP_H
#define STORE_STAMP_H

#include <stdint.h>
#include <sys/stat.h>

/* Changes when the file does, but not when the machine reboots. */
uint64_t stamp_of(const struct stat *status);

/* Differs between any two builds of sframectl. */
uint64_t maker_stamp(void);

#endif
