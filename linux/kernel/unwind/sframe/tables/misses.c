// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Queue what walks have missed, for the lenders.
 *
 * A miss is only a hint.  One that finds its queue full is dropped, and a later walk notes it
 * again.  Nothing here takes a lock, so a lender that lags behind another can read one torn.
 */
#include <linux/irq_work.h>
#include <linux/sched.h>

#include "misses.h"

/* What a note takes of a walk's budget. */
#define COST_MISS	150

u64 sframe_noted[1 << SFRAME_NOTED_SET_BITS];
struct sframe_miss_queue sframe_miss_queues[SFRAME_NR_MISS_QUEUES];
atomic_t sframe_nr_namers __read_mostly;

/* A round ends whenever a lender reads the misses. */
atomic_long_t sframe_miss_round __read_mostly;
unsigned long sframe_last_missed_round __read_mostly;
DECLARE_WAIT_QUEUE_HEAD(sframe_miss_readers);

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(&sframe_miss_readers);
}

struct irq_work sframe_miss_work = IRQ_WORK_INIT(wake_readers);

/* The lenders are woken once a round, so that tracing their waking cannot go on for ever. */
static bool enqueue(u64 addr, u64 hint, u32 flags)
{
	const u32 nr = hash_32(__kuid_val(sframe_user_of(current)), SFRAME_MISS_QUEUE_BITS);
	struct sframe_miss_queue *queue = &sframe_miss_queues[nr];
	long last = atomic_long_read(&queue->last);
	struct sframe_miss *miss;
	unsigned long round;

	/* No reader passes a miss that is being written, so no writer can get its slot. */
	do {
		if (last - (long)READ_ONCE(queue->last_read) >= (long)SFRAME_MISS_QUEUE_SIZE)
			return false;
	} while (!atomic_long_try_cmpxchg(&queue->last, &last, last + 1));
	miss = &queue->misses[(unsigned long)last % SFRAME_MISS_QUEUE_SIZE];
	WRITE_ONCE(miss->addr, addr);
	WRITE_ONCE(miss->hint, hint);
	WRITE_ONCE(miss->flags, flags);
	WRITE_ONCE(miss->thread, current->pid);
	WRITE_ONCE(miss->process, current->tgid);
	/* Pairs with the acquire in read_queue() of lending/reader.c. */
	smp_store_release(&miss->serial, last + 1);

	/* Either the lender that has begun this round sees the miss, or it is woken again. */
	smp_mb();
	round = atomic_long_read(&sframe_miss_round);
	if (READ_ONCE(sframe_last_missed_round) != round) {
		WRITE_ONCE(sframe_last_missed_round, round);
		irq_work_queue(&sframe_miss_work);
	}
	return true;
}

void sframe_note_miss(u64 addr, u64 hint, u32 flags, struct sframe_memory *memory)
{
	const u64 hash = sframe_mix(sframe_mix(flags, current->tgid), addr);
	const u32 round = atomic_long_read(&sframe_miss_round);

	sframe_spend(memory, COST_MISS);
	if (!sframe_is_noted(hash, round) && enqueue(addr, hint, flags))
		sframe_mark_noted(hash, round);
}

void sframe_note_name(u64 hash, u32 period, u64 function, struct sframe_memory *memory)
{
	sframe_spend(memory, COST_MISS);
	if (enqueue(sframe_name_of(hash), function, STACKTRACE_MISS_NAME))
		sframe_mark_noted(hash, period);
}
