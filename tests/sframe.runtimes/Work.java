// SPDX-License-Identifier: GPL-3.0-or-later
// A hot loop under a few calls, some of which the suite keeps in the interpreter.
public class Work {
    static long hot(long value) {
        for (int i = 0; i < 2000; i++)
            value = value * 6364136223846793005L + i;
        return value;
    }

    static long interpreted(int depth, long value) {
        return depth == 0 ? hot(value) : compiled(depth - 1, value) + 1;
    }

    static long compiled(int depth, long value) {
        return interpreted(depth, value) + 1;
    }

    public static void main(String[] arguments) {
        long value = 0;
        for (long round = 0; ; round++) {
            value = interpreted(5, value);
            if (round == 2000)
                System.out.println(value);
        }
    }
}
