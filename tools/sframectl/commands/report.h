/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Print what "sframectl status" has found out about a process. */
#ifndef COMMANDS_REPORT_H
#define COMMANDS_REPORT_H

#include "commands/findings.h"

bool has_something_to_do(const struct findings *findings);

/* The verdict, where stacks are cut, and each cure once.  Unless VERBOSE, long lists are shortened. */
void print_findings(const struct findings *findings, bool verbose);

void add_findings(const struct findings *findings, json_object *document);

#endif
