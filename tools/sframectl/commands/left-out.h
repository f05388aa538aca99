/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Report the files that the store does not serve. */
#ifndef COMMANDS_LEFT_OUT_H
#define COMMANDS_LEFT_OUT_H

#include "commands/json.h"

/* A count for each cause, or with NAMES the files too. */
void print_omissions(bool names);
void add_omissions(json_object *document);

#endif
