// SPDX-License-Identifier: GPL-3.0-or-later
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "elf/intact.h"

static uintptr_t page_size;

/* The last page that this thread has lost. */
static _Thread_local volatile uintptr_t lost_page;

static void put_zeros(int number, siginfo_t *info, void *context __attribute__((unused)))
{
	lost_page = (uintptr_t)info->si_addr & -page_size;
	if (info->si_code == BUS_ADRERR &&
	    mmap((void *)lost_page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

void survive_lost_pages(void)
{
	page_size = getpagesize();
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = put_zeros, .sa_flags = SA_SIGINFO }, NULL);
}

bool object_is_intact(const struct object *object)
{
	const struct stat *before = &object->status;
	bool has_lost_page = lost_page && lost_page - (uintptr_t)object->bytes < object->size;
	struct stat now;

	lost_page = 0;
	if (object->fd >= 0 && !fstat(object->fd, &now) &&
	    (now.st_size != before->st_size || memcmp(&now.st_mtim, &before->st_mtim, sizeof(now.st_mtim))))
		fail(object->problem, "it changed while it was being read; try again");
	else if (has_lost_page)
		fail(object->problem, "cannot read: a part of it has gone, or the disk has failed");
	else
		return true;
	object->problem->not_for_us = false;
	return false;
}
