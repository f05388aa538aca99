// SPDX-License-Identifier: GPL-3.0-or-later
/* Small files go first, and so do those of a user who has few waiting. */
#include "lend/queue.h"

/* What each of a user's waiting files adds to the cost of the next, in bytes of text. */
#define COST_OF_WAITING (256 << 10)

void begin_queue(struct queue *queue)
{
	for (size_t i = 0; i < ARRAY_SIZE(queue->lines); i++)
		STAILQ_INIT(&queue->lines[i]);
}

static size_t slot_of(const struct queue *queue, uid_t user)
{
	return user % ARRAY_SIZE(queue->count_by_user);
}

size_t count_waiting_of(const struct queue *queue, uid_t user)
{
	return queue->count_by_user[slot_of(queue, user)];
}

void enqueue(struct queue *queue, struct task *task)
{
	uint64_t cost = task->text_size + count_waiting_of(queue, task->loan.user) * COST_OF_WAITING;

	STAILQ_INSERT_TAIL(&queue->lines[63 - __builtin_clzll(cost | 1)], task, in_line);
	queue->count_by_user[slot_of(queue, task->loan.user)]++;
	queue->count++;
}

struct task *dequeue(struct queue *queue, uint64_t memory)
{
	for (size_t i = 0; i < ARRAY_SIZE(queue->lines); i++) {
		for (struct task *task = STAILQ_FIRST(&queue->lines[i]); task; task = STAILQ_NEXT(task, in_line)) {
			if (task->memory > memory)
				continue;
			STAILQ_REMOVE(&queue->lines[i], task, task, in_line);
			queue->count_by_user[slot_of(queue, task->loan.user)]--;
			queue->count--;
			return task;
		}
	}
	return NULL;
}

void visit_queue(const struct queue *queue, void (*visit)(const struct task *task))
{
	for (size_t i = 0; i < ARRAY_SIZE(queue->lines); i++)
		for (const struct task *task = STAILQ_FIRST(&queue->lines[i]); task; task = STAILQ_NEXT(task, in_line))
			visit(task);
}
