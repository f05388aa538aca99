/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The process that parsers are forked from, and a job's way to get one. */
#ifndef LEND_LAUNCHER_H
#define LEND_LAUNCHER_H

#include "lend/parser.h"

/* The name that sframectl is run under to be the launcher. */
#define LAUNCHER_NAME "sframectl-parser"

/* It ends when the socket is closed. */
struct launcher {
	pid_t pid;
	int socket;
};

struct parser {
	int messages;
	int lifeline;		/* It dies when this is closed. */
};

bool start_launcher(struct launcher *launcher, struct problem *problem);

/* The launcher's main(). */
int run_launcher(void);

bool start_parser(struct parser *parser, int launcher, int file, const struct parser_request *request,
		  struct problem *problem);
void end_parser(const struct parser *parser);

#endif
