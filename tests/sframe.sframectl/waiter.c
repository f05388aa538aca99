// SPDX-License-Identifier: GPL-3.0-or-later
/* Run the command $LATER if there is one, write our id to the file "pid", and wait for a line in the FIFO "go". */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

int main(void)
{
	FILE *pid, *go;

	require(!getenv("LATER") || !system("$LATER > /dev/null"));
	pid = fopen("pid", "w");
	require(pid && fprintf(pid, "%d\n", getpid()) > 0 && !fclose(pid));
	go = fopen("go", "r");
	require(go && fgetc(go) != EOF && !fclose(go));
	return 0;
}
