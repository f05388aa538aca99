// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keep the perf tool from showing a leaf function's caller twice.
 *
 * Frame records miss that caller, so "perf record -g" asks for the link register
 * alone, and the tool puts the caller in itself unless the call chain has it.
 * What it looks for is the address that its DWARF unwinder gives, which is one
 * less than the return address.  So give it that.
 */
#include <linux/perf_event.h>
#include <linux/stacktrace_setup.h>
#include <asm/compiler.h>
#include <asm/perf_regs.h>

void sframe_finish_callchain(struct perf_event *event, struct perf_callchain_entry *entry)
{
	if (!(event->attr.sample_type & PERF_SAMPLE_REGS_USER) ||
	    event->attr.sample_regs_user != BIT(PERF_REG_ARM64_LR))
		return;

	for (u64 mark = 0; mark + 2 < entry->nr; mark++) {
		u64 *caller = &entry->ip[mark + 2];

		if (entry->ip[mark] != PERF_CONTEXT_USER)
			continue;
		if (*caller == ptrauth_strip_user_insn_pac(current_pt_regs()->regs[30]))
			--*caller;
		return;
	}
}
