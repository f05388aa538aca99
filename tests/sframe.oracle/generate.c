// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: generate SEED.  Print a C program whose functions have frames of every shape. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "random.h"

#define NR_FUNCTIONS 40

static const char prelude[] =
	"#include <stdarg.h>\n"
	"#include <stdlib.h>\n"
	"#include <string.h>\n"
	"#define KEEP(value) __asm__ volatile(\"\" : : \"r\"(value) : \"memory\")\n"
	"#define APART static __attribute__((noipa, unused))\n"
	"struct big { long words[5]; };\n"
	"static volatile long fuel, one = 1;\n"
	"static long (*volatile pointer)(long);\n"
	"static const char *volatile text = \"text\";\n"
	"APART long leaf(long x) { return x * 3; }\n"
	"APART __attribute__((cold)) long rare(long x) { return leaf(x) + 1; }\n"
	"APART long by_value(struct big big) { return big.words[0] + leaf(big.words[4]); }\n"
	"APART long nine(long a, long b, long c, long d, long e, long f, long g, long h, long i)\n"
	"{ return leaf(a + b + c + d + e + f) + g + h + i; }\n"
	"APART long variadic(int n, ...)\n"
	"{ va_list list; long x = 0; va_start(list, n); while (n--) x += va_arg(list, long);\n"
	"  va_end(list); return leaf(x) + 1; }\n";

/* In these, @ is a function to call, and # a number. */
static const char *const locals[] = {
	"",
	"",
	"char local[#]; KEEP(local);",
	"char local[# * 40]; KEEP(local);",
	"char local[# * 700]; KEEP(local);",
	"_Alignas(64) char local[#]; KEEP(local);",
	"char *local = __builtin_alloca(one * #); KEEP(local);",
	"_Alignas(128) char local[#]; char *more = __builtin_alloca(one * #); KEEP(local); KEEP(more);",
};

static const char *const statements[] = {
	"x += @(x);",
	"x += @(x) + @(x + #);",
	"{ long a = one, b = one, c = one, d = one, e = one, f = one, g = one;\n"
	"\t  x += @(x); x += a * b ^ c * d ^ e * f ^ g; }",
	"{ char sized[one * #]; KEEP(sized); x += @(x); KEEP(sized); }",
	"if (__builtin_expect(one, 0)) x += rare(x) + @(x);",
	"x += nine(x, 1, 2, 3, 4, 5, 6, @(x), #);",
	"x += by_value((struct big){ { x, 1, 2, 3, @(x) } });",
	"x += variadic(2, x, #L);",
	"pointer = @; x += pointer(x);",
	"switch (fuel % 5) { case 0: x += leaf(x); case 1: x ^= @(x); break; case 2: x *= #; break;\n"
	"\t  case 3: x -= one; case 4: x += rare(x); }",
	"for (int i = 0; i < one + 1; i++) x += @(i);",
	"x += strlen(text);",
	"if (fuel % 3 == 0) return x;",
	"if (fuel % 4 == 0) return @(x);",
};

static const char *const endings[] = {
	"return x;",
	"return @(x);",
	"return @(x) + #;",
	"pointer = @; return pointer(x);",
};

static void print_line(const char *template)
{
	putchar('\t');
	for (; *template; template++) {
		if (*template == '@')
			printf("f%u", below(NR_FUNCTIONS));
		else if (*template == '#')
			printf("%u", 1 + below(100));
		else
			putchar(*template);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: generate SEED");
	random_state = strtoull(argv[1], NULL, 0);

	fputs(prelude, stdout);
	for (int i = 0; i < NR_FUNCTIONS; i++)
		printf("static __attribute__((noinline)) long f%d(long);\n", i);
	for (int i = 0; i < NR_FUNCTIONS; i++) {
		printf("static long f%d(long x)\n{\n\tif (--fuel < 0)\n\t\treturn x;\n", i);
		print_line(PICK(locals));
		for (unsigned int n = below(4); n; n--)
			print_line(PICK(statements));
		print_line(PICK(endings));
		puts("}");
	}

	puts("int main(void)\n{");
	for (int i = 0; i < NR_FUNCTIONS; i++)
		printf("\tfuel = %u; f%d(one);\n", 1 + below(3), i);
	puts("\texit(0);\n}");
	return 0;
}
