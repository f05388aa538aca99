/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The jobs that are running, for files and for misses.  Each is a process, since any of its work can block for good. */
#ifndef LEND_POOL_H
#define LEND_POOL_H

#include <signal.h>

#include "lend/launcher.h"
#include "lend/message.h"
#include "util/vector.h"

/* A job sends the lender this to have its messages read before it ends. */
#define JOB_SIGNAL SIGIO

/* One that has run for this long holds up no other. */
#define SLOW_SECONDS 0.25

/* In place of a wait status: it was killed for taking too long, or because the lender ends. */
enum { JOB_LATE = -1, JOB_ABANDONED = -2 };

struct job {
	const struct job_kind *kind;
	void *owner, *subject;	/* Who has started it, and for what. */
	pid_t pid;
	int output;
	double began, deadline;
	struct problem problem;
};

struct job_kind {
	/* In the job's process.  OUTPUT is for its messages, and LAUNCHER that one's socket. */
	void (*run)(const struct job *job, int output, int launcher);

	/* In the lender's.  A job has left the pool when it is finished, and is freed afterwards. */
	void (*take_message)(struct job *job, const struct message *message);
	void (*finish)(struct job *job, int wait_status);
};

/* Set the launcher's socket to -1 to begin with, and zero the rest. */
struct pool {
	struct launcher launcher;	/* Its pid is 0 while none runs. */
	VECTOR(struct job *) jobs;
};

/*
 * JOB has a kind, an owner and a subject.  The pool takes a copy, or else leaves the problem in it.
 * The job's process keeps FILE open, unless that is -1.
 */
bool start_job(struct pool *pool, struct job *job, int file, unsigned int seconds);

size_t count_jobs(const struct pool *pool, const struct job_kind *kind);

/* After JOB_SIGNAL. */
void read_jobs(struct pool *pool);

/* PID may be any child. */
void finish_job(struct pool *pool, pid_t pid, int wait_status);

void end_late_jobs(struct pool *pool);

/* The first moment after TIME at which a job turns slow or late, or INFINITY. */
double next_change(const struct pool *pool, double time);

void abandon_jobs(struct pool *pool, const struct job_kind *kind);

/* It must have no jobs left. */
void end_pool(struct pool *pool);

#endif
