// SPDX-License-Identifier: GPL-3.0-or-later
#include <fnmatch.h>

#include "arch/native.h"
#include "commands/remedy.h"
#include "process/loader.h"
#include "store/key.h"

#define LEND "as root, lend it tables for as long as you trace it"

bool advise_lending(const struct process *process, const char *advice, struct diagnosis *found)
{
	if (process->lender)
		return advise(found, "wait for its lender; if that lends no table for this, it says why when it ends");
	advise_command(found, LEND, "sframectl lend -p %d", process->group);
	found->advice = advice ?: LEND;
	return true;
}

bool advise_caching(const struct process *process, struct diagnosis *found)
{
	return advise_command(found, "as root, store tables for its files, and then restart the program; "
			      "'sframectl lend' needs no restart", "sframectl cache --pid %d", process->group);
}

bool advise_rebuilding(struct diagnosis *found)
{
	return advise(found, "rebuild it with -fasynchronous-unwind-tables, and give its assembly CFI; "
		      "or have it keep frame pointers");
}

bool advise_adding_cfi(struct diagnosis *found)
{
	return advise(found, "most of the file has CFI; give that to the rest too, which is likely to be assembly");
}

bool advise_frame_pointers(struct diagnosis *found)
{
	return advise(found, "have that code keep frame pointers, as with -fno-omit-frame-pointer");
}

bool advise_on_generated(const struct process *process, struct diagnosis *found)
{
	if (!NATIVE_ARCH.instruction_set)
		return advise(found, "have its compiler keep a back chain, or use libsframe-jit");
	return process->lender || maps_file(process, "libsframe-jit.so*") || advise_lending(process, NULL, found);
}

/* Why a stored table would not be used even after a restart, or NULL. */
static const char *obstacle_to_store(const struct process *process, const struct object *object)
{
	enum loader_kind loader = find_loader_kind(process);
	struct sframe_key key;

	if (loader == LOADER_NONE)
		return "the store cannot serve a static program";
	if (loader == LOADER_FOREIGN)
		return "only the patched glibc reads the store, which this process does not run on";
	if (!shares_our_store(process))
		return "the process does not see this system's store, as in a container";
	if (process->tunable_off)
		return "GLIBC_TUNABLES has glibc.rtld.sframe=0, which turns the store off";
	if (process->has_seccomp_filter && !has_registered_library(process))
		return "a seccomp filter seems to keep its loader from registering any";
	return store_key(&key, object) ? NULL : "the store cannot serve a file without a build id";
}

static bool may_be_packaged(const char *path)
{
	return !fnmatch("/@(bin|sbin|lib|lib64|opt|usr)/*", path, FNM_EXTMATCH) && fnmatch("/usr/local/*", path, 0);
}

bool advise_table(const struct process *process, const struct mapping *mapping, const struct object *object,
		  struct diagnosis *found)
{
	const char *obstacle = obstacle_to_store(process, object);
	size_t length = strlen(found->why);

	if (process->lender)
		return advise_lending(process, NULL, found);
	if (!obstacle)
		return advise_caching(process, found);
	snprintf(found->why + length, sizeof(found->why) - length, ", and %s", obstacle);

	/* Rewriting a package's file breaks its checksums, and lasts until the next upgrade. */
	if (may_be_packaged(mapping->path) || process->loader_base)
		return advise_lending(process, NULL, found);
	return advise_lending(process, LEND "; 'sframectl add' on the file would last", found);
}
