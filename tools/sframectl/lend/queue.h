/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The files that wait for a job, and the order in which they get one. */
#ifndef LEND_QUEUE_H
#define LEND_QUEUE_H

#include <sys/queue.h>

#include "lend/kernel.h"

struct task {
	struct loan loan;
	char *name;
	uint64_t text_size;
	uint64_t memory;	/* That its job may take. */
	bool is_first;		/* The command waits for it. */
	bool has_draft, has_table;
	double first_tried;
	STAILQ_ENTRY(task) in_line;
};

STAILQ_HEAD(task_line, task);

struct queue {
	struct task_line lines[64];		/* By the logarithm of their cost. */
	size_t count;
	unsigned int count_by_user[256];	/* Users can share one, which makes them one for fairness. */
};

void begin_queue(struct queue *queue);
void enqueue(struct queue *queue, struct task *task);

/* Return the next task that needs no more than MEMORY, or NULL. */
struct task *dequeue(struct queue *queue, uint64_t memory);

size_t count_waiting_of(const struct queue *queue, uid_t user);
void visit_queue(const struct queue *queue, void (*visit)(const struct task *task));

#endif
