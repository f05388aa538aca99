// SPDX-License-Identifier: GPL-3.0-or-later
// usage: java Descend DEPTH
public class Descend {
    static void descend(int depth) {
        if (depth > 0)
            descend(depth - 1);
        System.out.println();
        for (;;)
            continue;
    }

    public static void main(String[] arguments) {
        descend(Integer.parseInt(arguments[0]));
    }
}
