// SPDX-License-Identifier: GPL-3.0-or-later
#include <glob.h>
#include <linux/sframe_device.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "process/module.h"
#include "util/allocate.h"

#define FIRST_RELEASE "6.12"

static const struct utsname *system_name(void)
{
	static struct utsname name;

	uname(&name);
	return &name;
}

const char *kernel_release(void)
{
	return system_name()->release;
}

static bool exists(const char *pattern)
{
	glob_t paths;
	bool found = !glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &paths);

	globfree(&paths);
	return found;
}

static bool kernel_has(const char *pattern)
{
	char *path = format_string("/lib/modules/%s/%s", kernel_release(), pattern);
	bool found = exists(path);

	free(path);
	return found;
}

/* The call is not announced while kernel.stacktrace_setup is 0. */
bool needs_module(void)
{
	return !getauxval(AT_STACKTRACE_SETUP) && access("/proc/self/sframe", F_OK);
}

enum module_state find_module(void)
{
	const char *machine = system_name()->machine;

	if (!access(SFRAME_DEVICE, F_OK))
		return MODULE_LOADED;
	if (kernel_has("{*,*/*}/" MODULE_NAME ".ko*"))
		return MODULE_BUILT;
	if (strcmp(machine, "x86_64") && strcmp(machine, "aarch64"))
		return MODULE_WRONG_ARCHITECTURE;
	if (strverscmp(kernel_release(), FIRST_RELEASE) < 0)
		return MODULE_KERNEL_TOO_OLD;
	if (!exists("/usr/src/dl-sframe-*/dkms.conf"))
		return MODULE_NOT_INSTALLED;
	return kernel_has("build/Makefile") ? MODULE_NOT_BUILT : MODULE_LACKS_HEADERS;
}

static bool begins_with(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	char line[64] = "";

	if (!file)
		return false;
	if (!fgets(line, sizeof(line), file))
		line[0] = '\0';
	fclose(file);
	return !strncmp(line, text, strlen(text));
}

/* The second lists the modes of lockdown, with the current one in brackets. */
bool demands_signed_modules(void)
{
	return begins_with("/sys/module/module/parameters/sig_enforce", "Y") ||
	       begins_with("/sys/kernel/security/lockdown", "none");
}

/* modprobe gives its reason only as text. */
bool load_module(struct problem *problem)
{
	FILE *modprobe = popen("LC_ALL=C /sbin/modprobe " MODULE_NAME " 2>&1", "re");
	char line[256] = "";

	if (!modprobe)
		return fail_errno(problem, "cannot run modprobe");
	if (fgets(line, sizeof(line), modprobe))
		line[strcspn(line, "\n")] = '\0';
	pclose(modprobe);
	if (!access(SFRAME_DEVICE, F_OK))
		return true;

	fail(problem, "cannot load the module: %s", *line ? line : "it is loaded, but there is no " SFRAME_DEVICE);
	errno = strstr(line, strerror(EKEYREJECTED)) || strstr(line, strerror(ENOKEY)) ? EKEYREJECTED : ENODEV;
	return false;
}

bool find_lent_text(pid_t thread, uint64_t *start, uint64_t *end)
{
	struct sframe_lent_text text = { .pid = thread, .start = *start };

	if (sframe_ask_device(SFRAME_IOC_FIND_LENT, &text))
		return false;
	*start = text.start;
	*end = text.end;
	return true;
}
