// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <unistd.h>

#include "commands/kernel.h"
#include "process/module.h"

#define LACKS_CALL "this kernel does not have stacktrace_setup, and "
#define OUR_KERNEL "apt install linux-image-sframe"

/* Only the kernel knows which keys it has, and it says so only when it is asked to load. */
static bool diagnose_key(struct diagnosis *found)
{
	struct problem problem = { 0 };

	if (!demands_signed_modules())
		return false;
	if (geteuid())
		return diagnose(found, "kernel", LACKS_CALL "may not know the key that has signed the module") &&
		       advise(found, "ask again as root");
	if (load_module(&problem))
		return false;
	if (errno != EKEYREJECTED)
		return diagnose(found, "kernel", LACKS_CALL "%s", problem.text) &&
		       advise_command(found, "see what the kernel's log says", "dmesg");
	return diagnose(found, "kernel", LACKS_CALL "does not know the key that has signed the module") &&
	       advise_command(found, "as root, enroll DKMS's key for Secure Boot; then reboot, and confirm it",
			      "mokutil --import /var/lib/dkms/mok.pub");
}

bool diagnose_kernel(const struct process *process, struct diagnosis *found)
{
	if (process->kernel_has_call)
		return false;

	switch (find_module()) {
	case MODULE_LOADED:
		break;
	case MODULE_BUILT:
		return diagnose_key(found);
	case MODULE_WRONG_ARCHITECTURE:
		return diagnose(found, "kernel", LACKS_CALL "there is no module for its architecture") &&
		       advise_command(found, "as root, install the kernel from dl-sframe's repository, and boot it",
				      OUR_KERNEL);
	case MODULE_KERNEL_TOO_OLD:
		return diagnose(found, "kernel", LACKS_CALL "is too old for the module") &&
		       advise_command(found, "as root, boot Linux 6.12 or later, such as that from dl-sframe's repository",
				      OUR_KERNEL);
	case MODULE_NOT_INSTALLED:
		return diagnose(found, "kernel", LACKS_CALL "the module is not installed") &&
		       advise_command(found, "as root, install the module, which needs no reboot; or boot the patched kernel",
				      "apt install dl-sframe-dkms linux-headers-%s", kernel_release());
	case MODULE_LACKS_HEADERS:
		return diagnose(found, "kernel", LACKS_CALL "the module cannot be built without its headers") &&
		       advise_command(found, "as root, install those", "apt install linux-headers-%s", kernel_release());
	case MODULE_NOT_BUILT:
		return diagnose(found, "kernel", LACKS_CALL "the module has not been built for it") &&
		       advise_command(found, "as root, build it, or hear why this kernel is refused", "dkms autoinstall");
	}
	return false;
}
