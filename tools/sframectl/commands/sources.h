/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Report how much of the text has its rules from each source. */
#ifndef COMMANDS_SOURCES_H
#define COMMANDS_SOURCES_H

#include "commands/json.h"
#include "table/table.h"

const char *source_key(enum rule_source source);

/* Either of TEXT and RECORD can be NULL. */
void report_sources(FILE *text, json_object *record, const struct sources *sources);

#endif
