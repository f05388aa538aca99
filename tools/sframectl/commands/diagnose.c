// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/diagnose.h"
#include "store/store.h"
#include "store/stored.h"
#include "util/allocate.h"

/* A table straight from the assembler can lack a few of libgcc's functions; that is not worth a word. */
#define FEW_BYTES 512
#define FEW_PERCENT 1

#define RUN_ADD "run 'sframectl add' on the file, or 'sframectl cache' to leave it as it is; " \
		"then restart the program"
#define RUN_CACHE "run 'sframectl cache', and restart the program"

#define DIAGNOSE(diagnosis, word, what_to_do, ...) ({				\
	(diagnosis)->cause = word;						\
	(diagnosis)->advice = what_to_do;					\
	snprintf((diagnosis)->why, sizeof((diagnosis)->why), __VA_ARGS__);	\
	true;									\
})

bool diagnose_process(const struct process *process, struct diagnosis *found)
{
	if (!process->kernel_has_call)
		return DIAGNOSE(found, "kernel", "boot a kernel with CONFIG_STACKTRACE_SETUP",
				"this kernel does not have stacktrace_setup");
	if (!process->sysctl_on)
		return DIAGNOSE(found, "sysctl", "run 'sysctl kernel.stacktrace_setup=1'",
				"kernel.stacktrace_setup is 0, so no table is used");
	if (process->is_32_bit)
		return DIAGNOSE(found, "32-bit", "build it with -fno-omit-frame-pointer",
				"this is a 32-bit program");
	if (!process->was_offered_call)
		return DIAGNOSE(found, "not-offered", "restart the program",
				"kernel.stacktrace_setup was 0 when the program started");
	return false;
}

static bool diagnose_unusable(const struct problem *problem, struct diagnosis *found)
{
	return DIAGNOSE(found, "unusable-file", problem->not_for_us ?
			"rebuild it with -Wa,--gsframe or -fno-omit-frame-pointer" :
			"make sure that the file is readable and whole", "%s", problem->text);
}

static bool diagnose_table(const struct audit *audit, struct diagnosis *found)
{
	if (!audit->has_table)
		return DIAGNOSE(found, "no-table", RUN_ADD, "the file has no table");
	if (audit->defect[0])
		return DIAGNOSE(found, "invalid-table", RUN_ADD, "the table is invalid: %s", audit->defect);
	return false;
}

static bool diagnose_quality(const struct audit *audit, const char *cure, struct diagnosis *found)
{
	u64 missing = audit->missing - audit->usual_missing, wrong = audit->wrong - audit->usual_wrong;
	double coverage = shown_percentage(audit_coverage(audit));

	if (wrong)
		return DIAGNOSE(found, "partial-table", cure, "the table is wrong for %" PRIu64
				" bytes of code, and right for %.2f%% of the text", audit->wrong, coverage);
	if (missing > FEW_BYTES && percentage_of(missing, audit_text_size(audit)) > FEW_PERCENT)
		return DIAGNOSE(found, "partial-table", cure,
				"the table is right for only %.2f%% of the text", coverage);
	if (!audit_is_limited(audit))
		return false;
	if (audit->inexpressible > audit->undescribed)
		return DIAGNOSE(found, "inexpressible", audit->extensible ? RUN_CACHE : NULL,
				"the table covers only %.2f%% of the text; "
				"most of the rest has rules that SFrame cannot express", coverage);
	return DIAGNOSE(found, "no-cfi", "rebuild it with -fasynchronous-unwind-tables, and give its "
			"assembly CFI; or have it keep frame pointers", "the table covers only %.2f%% of the "
			"text; most of the rest has instructions that prove no rule, and no .eh_frame", coverage);
}

static bool diagnose_damage(struct diagnosis *found)
{
	return DIAGNOSE(found, "bad-stored-table", RUN_CACHE, "the stored table is damaged, or is another "
			"file's; only the file's own, if it has one, is of use");
}

static bool diagnose_stored(const struct stored_table *stored, const struct mapping *mapping,
			    const struct unwind_info *info, struct diagnosis *found)
{
	struct audit audit;
	bool explained;

	if (!audit_table(&audit, info, &stored->memory))
		explained = diagnose_unusable(info->object->problem, found);
	else if (audit.defect[0] || mapping->registration == REGISTERED_BAD)
		explained = diagnose_damage(found);
	else
		explained = diagnose_quality(&audit, RUN_CACHE, found);
	audit_free(&audit);
	return explained;
}

/* If the table has gone, it was at least named for the code. */
static bool diagnose_mapped(const struct process *process, const struct mapping *mapping,
			    const struct unwind_info *info, struct diagnosis *found)
{
	char *path = mapped_file(process, mapping->stored_table);
	struct stored_table stored;
	bool explained;

	if (!path)
		return false;
	if (stored_table_read(&stored, path, info->object))
		explained = diagnose_stored(&stored, mapping, info, found);
	else
		explained = !access(path, R_OK) && diagnose_damage(found);
	stored_table_free(&stored);
	free(path);
	return explained;
}

static bool find_in_store(struct stored_table *stored, const struct process *process, const struct object *object)
{
	char *root = format_string("/proc/%d/root", process->thread);
	bool is_there = stored_table_find(stored, root, object);

	free(root);
	return is_there;
}

/* Only the kernel can read the file that it holds, so judge the store's, unless that is plainly another. */
static bool diagnose_held(const struct process *process, const struct mapping *mapping,
			  const struct unwind_info *info, struct diagnosis *found)
{
	struct stored_table stored;
	struct sframe_key key;
	bool explained;

	if (store_key(&key, info->object))
		sframe_key_name(&key, stpcpy(found->held_table, SFRAME_STORE_DIRECTORY "/"));
	explained = find_in_store(&stored, process, info->object) && stored.memory.size == mapping->held_size &&
		    diagnose_stored(&stored, mapping, info, found);
	stored_table_free(&stored);
	return explained;
}

/* Why a file that has a table, of its own or in the store, may not have it registered. */
static bool diagnose_hindrance(const struct process *process, const struct mapping *mapping,
			       struct diagnosis *found)
{
	/* If the process as a whole is the cause, that has been said. */
	if (diagnose_process(process, &(struct diagnosis){ 0 }))
		return DIAGNOSE(found, "process", NULL, "the file has a table; see above");
	if (mapping->text_of && mapping->registration == NOT_REGISTERED && !process->tunable_off)
		return DIAGNOSE(found, "remapped", "have the program register the text again through "
				"<sys/stacktrace.h>, or turn off what moves it, such as to huge pages",
				"the file has a table, but its text was mapped again after it was loaded");
	if (process->tunable_off)
		return DIAGNOSE(found, "tunable", "restart the program without that tunable",
				"GLIBC_TUNABLES has glibc.rtld.sframe=0");
	if (process->has_seccomp_filter)
		return DIAGNOSE(found, "seccomp", "let the filter allow stacktrace_setup, or run "
				"'sysctl kernel.stacktrace_setup_unfiltered=1'; then restart the program",
				"the file has a table, but a seccomp filter may have denied the call");
	return false;
}

/* OBJECT's own table is wanting, as FOUND says.  If the store has one already, that is not the cure. */
static void consider_store(const struct process *process, const struct mapping *mapping,
			   const struct object *object, struct diagnosis *found)
{
	struct stored_table stored;

	if (find_in_store(&stored, process, object) && !diagnose_hindrance(process, mapping, found))
		DIAGNOSE(found, "unused-stored-table", "restart the program, with the patched glibc; if it is "
			 "near vm.max_map_count, 'ulimit -v' or 'ulimit -l', raise that",
			 "the store has a table for the file, but the process loaded the file without it, "
			 "or has given it up at a limit");
	stored_table_free(&stored);
}

static bool diagnose_own(const struct process *process, const struct mapping *mapping,
			 const struct unwind_info *info, struct diagnosis *found)
{
	struct audit audit;
	bool is_audited = audit_table(&audit, info, NULL), explained;

	audit_free(&audit);
	if (!is_audited)
		return diagnose_unusable(info->object->problem, found);
	explained = diagnose_table(&audit, found) ||
		    (mapping->registration != NOT_REGISTERED && diagnose_quality(&audit, RUN_ADD, found));
	if (explained && !audit_is_clean(&audit))
		consider_store(process, mapping, info->object, found);
	return explained;
}

static bool diagnose_file(const struct process *process, const struct mapping *mapping, const char *path,
			  struct diagnosis *found)
{
	struct problem problem = { 0 };
	struct unwind_info info = { 0 };
	bool explained = false;
	struct object object;

	if (object_open(&object, path, &problem) && unwind_info_read(&info, &object))
		explained = (mapping->held_size ? diagnose_held : mapping->stored_table ? diagnose_mapped :
			     diagnose_own)(process, mapping, &info, found);
	else if (mapping->registration == NOT_REGISTERED && !find_segment(&object, PT_GNU_SFRAME))
		explained = diagnose_unusable(&problem, found);
	unwind_info_free(&info);
	object_close(&object);
	return explained;
}

bool diagnose_mapping(const struct process *process, const struct mapping *mapping, struct diagnosis *found)
{
	const struct mapping *file = mapping->text_of ?: mapping;
	char *path = is_of_file(file) ? mapped_file(process, file) : NULL;
	bool reachable = path, explained = path && diagnose_file(process, mapping, path, found);

	free(path);
	if (explained)
		return true;
	if (mapping->registration == REGISTERED_BAD)
		return mapping->held_size || mapping->stored_table ? diagnose_damage(found) :
		       DIAGNOSE(found, "invalid-table", "correct the table's header",
				"the kernel found the table's header bad");
	if (mapping->registration == REGISTERED)
		return false;

	if (!strncmp(mapping->path, "[uprobes", 8))
		return DIAGNOSE(found, "kernel-code", NULL, "the kernel walks through this without a table");
	if (!strcmp(mapping->path, "[vdso]"))
		return DIAGNOSE(found, "kernel-code", NULL, "the kernel gave it no table, or it was moved");
	if (!is_of_file(file))
		return DIAGNOSE(found, "generated", "have its generator keep frame pointers, or "
				"register a table through <sys/stacktrace.h>", "the code was made at run time");
	if (!reachable)
		return DIAGNOSE(found, "deleted", "restart the program",
				"the file was deleted or replaced after it was loaded");
	return diagnose_hindrance(process, mapping, found) ||
	       DIAGNOSE(found, "loader", "use a glibc built with --enable-sframe-registration; "
			"with one, LD_DEBUG=sframe says more",
			"the file has a table, but whatever mapped it did not register it");
}
