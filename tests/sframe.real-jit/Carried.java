// SPDX-License-Identifier: GPL-3.0-or-later
// Virtual threads that leave their carrier in the middle of a chain of calls.
public class Carried {
    static volatile long value;

    static void hot() {
        long own = value;

        for (int i = 0; i < 30000; i++)
            own = own * 31 + (own >> 7);
        value = own;
    }

    static void inner() {
        for (int i = 0; i < 8; i++) {
            hot();
            Thread.yield();
        }
    }

    static void outer() {
        for (int round = 0;; round++) {
            inner();
            if (round == 5000)
                System.out.println("value " + value);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.startVirtualThread(Carried::outer);
        Thread.startVirtualThread(Carried::outer).join();
    }
}
