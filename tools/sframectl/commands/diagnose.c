// SPDX-License-Identifier: GPL-3.0-or-later
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/diagnose.h"
#include "commands/kernel.h"
#include "commands/remedy.h"
#include "lend/image.h"
#include "process/loader.h"
#include "store/key.h"
#include "store/stored.h"
#include "util/allocate.h"
#include "util/clock.h"

/* A table straight from the assembler can lack a few of libgcc's functions; that is not worth a word. */
#define FEW_BYTES 512
#define FEW_PERCENT 1

#define OR_LEND "; or as root, lend it tables for as long as you trace it"

/* A mapping, and the file that it has its code from. */
struct patient {
	const struct process *process;
	const struct mapping *mapping;
	const struct unwind_info *info;
};

bool diagnose_sysctl(const struct process *process, struct diagnosis *found)
{
	return !process->sysctl_on && diagnose(found, "sysctl", "kernel.stacktrace_setup is 0, so no table is used") &&
	       advise_command(found, "as root, turn it on", "sysctl kernel.stacktrace_setup=1");
}

bool diagnose_process(const struct process *process, struct diagnosis *found)
{
	if (diagnose_kernel(process, found) || diagnose_sysctl(process, found))
		return true;
	if (process->is_32_bit)
		return diagnose(found, "32-bit", "this is a 32-bit program") &&
		       advise(found, "build it with -fno-omit-frame-pointer");
	if (process->kernel_has_module && !process->lender)
		return diagnose(found, "not-offered", "with the module, only lent tables are used") &&
		       advise_lending(process, NULL, found);
	if (!process->was_offered_call && !process->lender)
		return diagnose(found, "not-offered", "kernel.stacktrace_setup was 0 when the program started") &&
		       advise_lending(process, "restart the program" OR_LEND, found);
	return false;
}

static bool diagnose_unusable(const struct problem *problem, struct diagnosis *found)
{
	return diagnose(found, "unusable-file", "%s", problem->text) &&
	       (problem->not_for_us || advise(found, "make sure that the file is readable and whole"));
}

static bool diagnose_table(const struct audit *audit, struct diagnosis *found)
{
	if (!audit->has_table)
		return diagnose(found, "no-table", "the file has no table");
	return audit->defect[0] && diagnose(found, "invalid-table", "the table is invalid: %s", audit->defect);
}

/* Is the table worse than a new one would be? */
static bool diagnose_quality(const struct audit *audit, struct diagnosis *found)
{
	u64 missing = audit->missing - audit->usual_missing, wrong = audit->wrong - audit->usual_wrong;
	double coverage = shown_percentage(audit_coverage(audit));

	if (wrong)
		return diagnose(found, "partial-table", "the table is wrong for %" PRIu64
				" bytes of code, and right for %.2f%% of the text", audit->wrong, coverage);
	if (missing > FEW_BYTES && percentage_of(missing, audit_text_size(audit)) > FEW_PERCENT)
		return diagnose(found, "partial-table", "the table is right for only %.2f%% of the text", coverage);
	return audit_is_limited(audit) && audit->inexpressible > audit->undescribed && audit->extensible &&
	       diagnose(found, "inexpressible", "the table covers only %.2f%% of the text; "
			"most of the rest has rules that SFrame cannot express", coverage);
}

/*
 * Is there much of the text that no table can cover?  In a file that has CFI, that is often data, or
 * code that hardly runs, as in libffi.  So unless it is most of the text, only sampled stacks call for a cure.
 */
static bool diagnose_limits(const struct audit *audit, struct diagnosis *found)
{
	double coverage = shown_percentage(audit_coverage(audit));

	if (!audit_is_limited(audit))
		return false;
	if (audit->inexpressible > audit->undescribed)
		return diagnose(found, "inexpressible", "the table covers only %.2f%% of the text; "
				"most of the rest has rules that SFrame cannot express", coverage) &&
		       (coverage > 50 || advise_frame_pointers(found));
	return diagnose(found, "no-cfi", "the table covers only %.2f%% of the text; most of the rest has "
			"instructions that prove no rule, and no .eh_frame", coverage) &&
	       (coverage > 50 || advise_rebuilding(found));
}

static bool diagnose_damage(const struct process *process, struct diagnosis *found)
{
	return diagnose(found, "bad-stored-table", "the stored table is damaged, or is another file's; "
			"only the file's own, if it has one, is of use") && advise_caching(process, found);
}

static bool diagnose_stored(const struct patient *patient, const struct stored_table *stored, struct diagnosis *found)
{
	struct audit audit;
	bool explained;

	if (!audit_table(&audit, patient->info, &stored->memory))
		explained = diagnose_unusable(patient->info->object->problem, found);
	else if (audit.defect[0] || patient->mapping->registration == REGISTERED_BAD)
		explained = diagnose_damage(patient->process, found);
	else
		explained = (diagnose_quality(&audit, found) && advise_caching(patient->process, found)) ||
			    diagnose_limits(&audit, found);
	audit_free(&audit);
	return explained;
}

static bool find_in_store(struct stored_table *stored, const struct patient *patient)
{
	char *root = format_string("/proc/%d/root", patient->process->thread);
	bool is_there = stored_table_find(stored, root, patient->info->object);

	free(root);
	return is_there;
}

/* Only the kernel can read the file that it holds, so judge the store's, unless that is plainly another. */
static bool diagnose_held(const struct patient *patient, struct mapping_diagnosis *result)
{
	struct stored_table stored;
	struct sframe_key key;
	bool explained;

	if (store_key(&key, patient->info->object))
		sframe_key_name(&key, stpcpy(result->held_table, SFRAME_STORE_DIRECTORY "/"));
	explained = find_in_store(&stored, patient) && stored.memory.size == patient->mapping->held_size &&
		    diagnose_stored(patient, &stored, &result->found);
	stored_table_free(&stored);
	return explained;
}

/* Why a file that has a table, of its own or in the store, may not have it registered. */
static bool diagnose_hindrance(const struct process *process, const struct mapping *mapping,
			       struct diagnosis *found)
{
	/* If the process as a whole is the cause, that has been said. */
	if (diagnose_process(process, &(struct diagnosis){ 0 }))
		return diagnose(found, "process", "the file has a table, which the process does not use");
	if (mapping->text_of && mapping->registration == NOT_REGISTERED && !process->tunable_off)
		return diagnose(found, "remapped", "the file has a table, but its text was mapped again after "
				"it was loaded") &&
		       advise(found, "have the program register the text again through <sys/stacktrace.h>, "
			      "or turn off what moves it, such as to huge pages");
	if (find_loader_kind(process) == LOADER_FOREIGN)
		return diagnose(found, "loader", "the file has a table, but only the patched glibc registers "
				"tables, which this process does not run on") && advise_lending(process, NULL, found);
	if (process->tunable_off)
		return diagnose(found, "tunable", "GLIBC_TUNABLES has glibc.rtld.sframe=0") &&
		       advise_lending(process, "restart the program without that tunable" OR_LEND, found);
	if (process->has_seccomp_filter && !has_registered_library(process))
		return diagnose(found, "seccomp", "the file has a table, but a seccomp filter may have denied the call") &&
		       advise_lending(process, "let the filter allow stacktrace_setup, or run 'sysctl "
				      "kernel.stacktrace_setup_unfiltered=1', and restart the program" OR_LEND, found);
	return false;
}

static bool diagnose_unused(const struct process *process, const struct stored_table *stored, struct diagnosis *found)
{
	struct stat status;

	if (!stat(stored->path, &status) && seconds_of(&status.st_mtim) > process->start_time)
		return diagnose(found, "unused-stored-table", "the store has a table for the file, but the process "
				"is older than that table") && advise_lending(process, "restart the program" OR_LEND, found);
	return diagnose(found, "unused-stored-table", "the store has a table for the file, but the process was not "
			"allowed to read it, did not load the file through ld.so, or has given the table up at a limit") &&
	       advise_lending(process, NULL, found);
}

/* The file's own table is wanting, as FOUND says.  If the store has one already, that is not the cure. */
static void find_cure(const struct patient *patient, struct diagnosis *found)
{
	const struct process *process = patient->process;
	const struct mapping *mapping = patient->mapping;
	struct stored_table stored;

	if (!find_in_store(&stored, patient))
		advise_table(process, mapping->text_of ?: mapping, patient->info->object, found);
	else if (!diagnose_hindrance(process, mapping, found))
		diagnose_unused(process, &stored, found);
	stored_table_free(&stored);
}

static bool diagnose_own(const struct patient *patient, struct diagnosis *found)
{
	struct audit audit;
	bool is_audited = audit_table(&audit, patient->info, NULL);

	audit_free(&audit);
	if (!is_audited)
		return diagnose_unusable(patient->info->object->problem, found);
	if (!diagnose_table(&audit, found)) {
		if (patient->mapping->registration == NOT_REGISTERED)
			return false;
		if (!diagnose_quality(&audit, found))
			return diagnose_limits(&audit, found);
	}
	find_cure(patient, found);
	return true;
}

static bool diagnose_file(const struct process *process, const struct mapping *mapping, const char *path,
			  struct mapping_diagnosis *result)
{
	struct problem problem = { 0 };
	struct unwind_info info = { 0 };
	const struct patient patient = { process, mapping, &info };
	struct object object;
	bool is_open = object_open(&object, path, &problem), explained = false;

	if (is_open && unwind_info_read(&info, &object))
		explained = mapping->held_size ? diagnose_held(&patient, result) : diagnose_own(&patient, &result->found);
	else if (mapping->registration == NOT_REGISTERED && !find_segment(&object, PT_GNU_SFRAME))
		explained = diagnose_unusable(&problem, &result->found) &&
			    (!is_open || !problem.not_for_us || advise_rebuilding(&result->found));
	unwind_info_free(&info);
	object_close(&object);
	return explained;
}

static bool diagnose_unregistered(const struct process *process, const struct mapping *mapping, bool is_reachable,
				  struct diagnosis *found)
{
	if (!strncmp(mapping->path, "[uprobes", 8))
		return diagnose(found, "kernel-code", "the kernel walks through this without a table");
	if (!strcmp(mapping->path, "[vdso]"))
		return diagnose(found, "kernel-code", "the kernel gave it no table, or it was moved");
	if (!is_of_file(mapping->text_of ?: mapping))
		return diagnose(found, "generated", "the code was made at run time") && advise_on_generated(process, found);
	if (!is_reachable)
		return diagnose(found, "deleted", "the file was deleted or replaced after it was loaded") &&
		       advise_lending(process, "restart the program" OR_LEND, found);
	return diagnose_hindrance(process, mapping, found) ||
	       (diagnose(found, "loader", "the file has a table, but whatever mapped it did not register it") &&
		advise_lending(process, NULL, found));
}

/* The loader finds no table in the store for a library in a memfd, or in an archive. */
static bool diagnose_embedded(const struct process *process, const struct mapping *mapping, struct diagnosis *found)
{
	char *path = mapping->registration || mapping->text_of ? NULL : mapped_contents(process, mapping);
	int file = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	struct problem ignored = { 0 };
	uint64_t start;
	bool is = file >= 0 && find_image(file, mapping->offset, &start, &ignored) && (start || is_of_memfd(mapping));

	if (file >= 0)
		close(file);
	free(path);
	return is && diagnose(found, "no-table", "the library was loaded from %s, and no table was registered for it",
			      start ? "an archive" : "memory") && advise_lending(process, NULL, found);
}

/* Whatever a file has of its own is of no use to the module. */
static bool diagnose_unlent(const struct process *process, const struct mapping *mapping, struct diagnosis *found)
{
	if (!is_of_file(mapping) && !is_of_memfd(mapping) && strcmp(mapping->path, "[vdso]"))
		return diagnose_unregistered(process, mapping, false, found);
	return diagnose(found, "no-table", "no table is lent for it") &&
	       (process->is_32_bit || advise_lending(process, NULL, found));
}

static bool diagnose_registration(const struct process *process, const struct mapping *mapping,
				  struct mapping_diagnosis *result)
{
	const struct mapping *file = mapping->text_of ?: mapping;
	char *path = is_of_file(file) ? mapped_file(process, file) : NULL;
	struct diagnosis *found = &result->found;
	bool is_reachable = path;
	bool explained = diagnose_embedded(process, mapping, found) ||
			 (path && diagnose_file(process, mapping, path, result));

	free(path);
	if (explained)
		return true;
	if (mapping->registration != REGISTERED_BAD)
		return mapping->registration != REGISTERED && diagnose_unregistered(process, mapping, is_reachable, found);
	if (mapping->held_size)
		return diagnose_damage(process, found);
	return diagnose(found, "invalid-table", "the kernel found the table's header bad") &&
	       advise(found, "correct the table's header");
}

bool diagnose_mapping(const struct process *process, const struct mapping *mapping, struct mapping_diagnosis *result)
{
	if (process->kernel_has_module)
		return diagnose_unlent(process, mapping, &result->found);
	return diagnose_registration(process, mapping, result);
}
