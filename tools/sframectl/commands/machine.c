// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <unistd.h>

#include "commands/diagnose.h"
#include "commands/machine.h"
#include "process/loader.h"
#include "process/machine.h"
#include "store/currency.h"

/* The kernel's default depth, and the rate that perf record asks for. */
#define USUAL_MAX_STACK 127
#define USUAL_SAMPLE_RATE 4000

#define START_LENDER "systemctl enable --now sframectl-lend"

struct machine {
	const struct process *self;
	bool has_our_loader;
	pid_t lender;
};

/* Each says how its part stands, and gives advice only if something is missing. */
typedef bool check(const struct machine *machine, struct diagnosis *found);

static bool check_kernel(const struct machine *machine, struct diagnosis *found)
{
	return diagnose_kernel(machine->self, found) || diagnose(found, NULL, "this kernel has stacktrace_setup");
}

static bool check_sysctl(const struct machine *machine, struct diagnosis *found)
{
	if (!machine->self->kernel_has_call)
		return diagnose(found, NULL, "only the patched kernel has kernel.stacktrace_setup");
	return diagnose_sysctl(machine->self, found) || diagnose(found, NULL, "kernel.stacktrace_setup is 1");
}

static bool check_glibc(const struct machine *machine, struct diagnosis *found)
{
	if (!machine->has_our_loader && machine->lender)
		return diagnose(found, NULL, "this is not the patched glibc, but the lender makes up for that");
	if (!machine->has_our_loader)
		return diagnose(found, "loader", "this glibc does not register tables") &&
		       advise_command(found, "install the patched libc6, again if an upgrade has replaced it; "
				      "or lend tables instead", START_LENDER);
	if (machine->self->tunable_off)
		return diagnose(found, "tunable", "GLIBC_TUNABLES has glibc.rtld.sframe=0") &&
		       advise_command(found, "start programs without that tunable", "unset GLIBC_TUNABLES");
	return diagnose(found, NULL, "the loader registers tables");
}

static bool check_store(const struct machine *machine, struct diagnosis *found)
{
	struct problem problem = { 0 };
	struct currency currency;

	if (!machine->has_our_loader)
		return diagnose(found, NULL, "only the patched glibc reads the store");
	if (!store_exists())
		diagnose(found, "no-store", "there is no store, so most programs have no table");
	else if (!find_currency(&currency, &problem))
		return diagnose(found, NULL, "there is a store; whether it is current is unknown: %s", problem.text);
	else if (currency.nr_unseen)
		diagnose(found, "stale-store", "%zu programs and libraries are new to the store, or have changed",
			 currency.nr_unseen);
	else
		return diagnose(found, NULL, "the store is current, with tables for %zu files", currency.nr_served);
	return machine->lender || advise_command(found, "as root, store tables for all that is installed",
						 "sframectl cache");
}

static bool check_lender(const struct machine *machine, struct diagnosis *found)
{
	if (machine->lender)
		return diagnose(found, NULL, "process %d is lending tables", machine->lender);
	if (kernel_setting("stacktrace_setup_lent_kb", -1) < 0)
		return diagnose(found, NULL, "this kernel cannot borrow tables; that takes CONFIG_SFRAME_LENDING");
	return diagnose(found, NULL, "%s; containers, static programs and processes that are older than the store "
			"need 'sframectl lend'", geteuid() ? "only root can see one" : "none is running");
}

static bool check_perf_access(const struct machine *machine __attribute__((unused)), struct diagnosis *found)
{
	long level = kernel_setting("perf_event_paranoid", LONG_MAX);

	if (level == LONG_MAX)
		return diagnose(found, "no-perf", "this kernel has no perf events") &&
		       advise(found, "boot a kernel with CONFIG_PERF_EVENTS");
	if (level < 2)
		return diagnose(found, NULL, "kernel.perf_event_paranoid is %ld, so users can profile", level);
	if (level == 2)
		return diagnose(found, NULL, "kernel.perf_event_paranoid is 2, so users other than root have to "
				"give 'perf record -g' the option --user-callchains");
	diagnose(found, geteuid() ? "paranoid" : NULL, "kernel.perf_event_paranoid is %ld, so on Debian only root "
		 "can profile", level);
	return !geteuid() || advise_command(found, "as root, let users profile their own programs",
					    "sysctl kernel.perf_event_paranoid=2");
}

static bool check_perf_depth(const struct machine *machine __attribute__((unused)), struct diagnosis *found)
{
	long depth = kernel_setting("perf_event_max_stack", USUAL_MAX_STACK);
	bool is_low = depth < USUAL_MAX_STACK;

	diagnose(found, is_low ? "max-stack" : NULL, "kernel.perf_event_max_stack cuts stacks after %ld frames", depth);
	return !is_low || advise_command(found, "as root, raise it", "sysctl kernel.perf_event_max_stack=%d",
					 USUAL_MAX_STACK);
}

static bool check_perf_rate(const struct machine *machine __attribute__((unused)), struct diagnosis *found)
{
	long rate = kernel_setting("perf_event_max_sample_rate", USUAL_SAMPLE_RATE);
	bool is_low = rate < USUAL_SAMPLE_RATE;

	diagnose(found, is_low ? "sample-rate" : NULL, "kernel.perf_event_max_sample_rate allows %ld samples a second",
		 rate);
	return !is_low || advise_command(found, "as root, raise it; the kernel lowers it when samples are slow",
					 "sysctl kernel.perf_event_max_sample_rate=%d", USUAL_SAMPLE_RATE);
}

bool report_machine(const struct process *self, FILE *text, json_object *document)
{
	static const struct {
		const char *name;
		check *run;
	} checks[] = {
		{ "kernel", check_kernel }, { "sysctl", check_sysctl }, { "glibc", check_glibc },
		{ "store", check_store }, { "lender", check_lender }, { "perf-access", check_perf_access },
		{ "perf-depth", check_perf_depth }, { "perf-rate", check_perf_rate },
	};
	const struct machine machine = { self, find_loader_kind(self) == LOADER_OURS, find_lender() };
	json_object *records = json_add_array(document, "checks");
	bool to_do = false;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		json_object *record = json_append(records, json_record());
		struct diagnosis found;

		checks[i].run(&machine, &found);
		fprintf(text, "%-12s %-8s %s\n", checks[i].name, found.advice ? "missing" : "ok", found.why);
		json_set_string(record, "name", checks[i].name);
		json_set(record, "ok", json_object_new_boolean(!found.advice));
		json_set_string(record, "why", found.why);
		if (found.advice)
			json_set_string(record, "cause", found.cause);
		report_advice(&found, text, record);
		to_do |= found.advice != NULL;
	}
	return to_do;
}
