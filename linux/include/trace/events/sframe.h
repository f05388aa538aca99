/* SPDX-License-Identifier: GPL-2.0-or-later */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM sframe

#if !defined(_TRACE_SFRAME_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_SFRAME_H

#include <linux/stacktrace_end.h>
#include <linux/tracepoint.h>

/**
 * sframe_walk - a walk of the current task's user stack has ended
 * @end:     why, as STACKTRACE_END_*
 * @ip:      the last address that it recorded
 * @frames:  how many it recorded
 * @guesses: how many of those it found by frame pointer
 * @cached:  how many had their rule in the cache
 */
TRACE_EVENT(sframe_walk,
	    TP_PROTO(unsigned int end, unsigned long ip, unsigned int frames,
		     unsigned int guesses, unsigned int cached),
	    TP_ARGS(end, ip, frames, guesses, cached),
	    TP_STRUCT__entry(__field(u64, ip)
			     __field(u32, end)
			     __field(u32, frames)
			     __field(u32, guesses)
			     __field(u32, cached)),
	    TP_fast_assign(__entry->ip = ip;
			   __entry->end = end;
			   __entry->frames = frames;
			   __entry->guesses = guesses;
			   __entry->cached = cached;),
	    TP_printk("end=%s ip=0x%llx frames=%u guesses=%u cached=%u",
		      __print_symbolic(__entry->end,
				       { STACKTRACE_END_OUTERMOST, "outermost" },
				       { STACKTRACE_END_NO_TABLE, "no-table" },
				       { STACKTRACE_END_PAGE_MISSING, "page-missing" },
				       { STACKTRACE_END_NOT_FOLLOWABLE, "not-followable" },
				       { STACKTRACE_END_BAD_TABLE, "bad-table" },
				       { STACKTRACE_END_DEPTH_LIMIT, "depth-limit" }),
		      __entry->ip, __entry->frames, __entry->guesses, __entry->cached)
);

#endif /* _TRACE_SFRAME_H */

#include <trace/define_trace.h>
