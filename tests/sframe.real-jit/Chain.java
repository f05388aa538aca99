// SPDX-License-Identifier: GPL-3.0-or-later
// usage: java Chain SECONDS [LIBRARY]
// A hot loop under a few calls.  With the library, the way leads through C and back.
public class Chain {
    static boolean viaC;

    static native long cross(long value);

    static long hot(long value) {
        for (int i = 0; i < 2000; i++)
            value = value * 6364136223846793005L + i;
        return value;
    }

    static long fourth(long a, long b, long c, long d, long e, long f, long g, long h) {
        return hot(a) + (b ^ c) * (d ^ e) + (f ^ g) * h;
    }

    static long third(long value) {
        return fourth(value, value + 1, value + 2, value + 3, value + 4, value + 5, value + 6, value + 7) + 1;
    }

    static long second(long value) {
        long a = value * 3, b = value * 5, c = value * 7;
        return (viaC ? cross(value) : third(value)) ^ a ^ b * c;
    }

    static long first(long value) {
        try {
            return second(value) + 100 / (int)(value >>> 56);
        } catch (ArithmeticException e) {
            return value + 1234567890123456789L;
        }
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000000L, value = 0;
        long rounds = 1000 * Long.parseLong(System.getenv().getOrDefault("SCALE", "1"));

        viaC = arguments.length > 1;
        if (viaC)
            System.load(arguments[1]);
        for (long round = 0; round <= rounds || round % 64 != 0 || System.nanoTime() < end; round++) {
            value = first(value);
            if (round == rounds)
                System.out.println("value " + value);
        }
    }
}
