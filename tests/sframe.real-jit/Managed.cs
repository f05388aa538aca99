// SPDX-License-Identifier: GPL-3.0-or-later
// A hot loop under a few calls, for .NET and Mono.
using System.Runtime.CompilerServices;

static class Managed {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Hot(long value) {
        for (int i = 0; i < 5000; i++)
            value = value * 6364136223846793005L + i;
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Inner(long value) { return Hot(value) ^ value; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Outer(long value) { return Inner(value + 1) + 1; }

    static void Main() {
        for (long round = 0, value = 0; round < long.MaxValue; round++) {
            value = Outer(value);
            if (round == 50000)
                System.Console.WriteLine(value);
        }
    }
}
