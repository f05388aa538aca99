/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The forms in which a profile can be written.  The caller finds any error in the file. */
#ifndef PROFILE_FORMATS_H
#define PROFILE_FORMATS_H

#include <stdio.h>

#include "profile/profile.h"

/* A line for each stack: its functions from the outermost on, with semicolons between, and its amount. */
void write_folded(const struct profile *profile, FILE *file);

void write_flame_graph(const struct profile *profile, FILE *file);
void write_pprof(const struct profile *profile, FILE *file);

#endif
