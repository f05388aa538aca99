/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules as text, such as "cfa=r7+16 ra=[cfa-8] fp=same", to compare and to read. */
#ifndef DESCRIBE_H
#define DESCRIBE_H

#include "decode.h"

const char *status_name(enum sframe_status status);

/* The rule for PC, or the name of the status.  Valid until the next call. */
const char *describe_lookup(const struct sframe_table *table, u64 pc);

#endif
